import os
import shutil

from actions import choose, confirm, drop, press, sees
from playwright.sync_api import expect


def test_files_folders_and_archives_are_uploaded_by_picker(studio):
    studio.skill("pack/zipped")
    archive = shutil.make_archive(studio.folder / "pack", "zip", studio.folder / "pack")
    studio.skill("set/nested")
    studio.write("set/nested/references/guide.md", "A guide.")
    studio.write("set/broken/SKILL.md", "")
    page = studio.open()
    sees(page, "No skills yet")

    page.get_by_role("button", name="Upload").first.click()
    choose(page, "Choose files", [archive, studio.skill("loose").rename(studio.folder / "a.md")])
    confirm(page, "Publish 2 skills")
    expect(page.get_by_role("listitem")).to_have_count(2)
    press(page, "Upload")
    choose(page, "Choose a folder", studio.folder / "set")
    sees(page, "set/broken/SKILL.md")
    confirm(page, "Publish 1 skill")
    assert [skill["name"] for skill in studio.cli("list")["skills"]] == [
        "loose",
        "nested",
        "zipped",
    ]
    assert studio.cli("show", "nested")["resources"][0]["path"] == "references/guide.md"


def test_a_dropped_folder_replaces_a_skill_only_once_confirmed(studio):
    studio.publish("notes", "Old.")
    folder = studio.skill("new/notes", "New.").parent
    # A browser lists a folder a hundred entries at a time.
    for number in range(150):
        studio.write(f"new/notes/pages/{number}.txt", "A page.")
    page = studio.open()
    sees(page, "1 skill")
    drop(page, folder)
    sees(page, "replaces the current one")
    assert studio.instructions("notes") == "Old."
    confirm(page, "Publish 1 skill")
    assert studio.instructions("notes") == "New."
    assert len(studio.cli("show", "notes")["resources"]) == 150


def test_an_upload_that_is_too_large_or_no_skill_says_so(studio):
    page = studio.open()
    sees(page, "No skills yet")
    drop(page, studio.write("large.zip", bytes(65 << 20)))
    expect(page.get_by_role("alert")).to_have_text("This is 65 MiB; the limit is 64 MiB.")
    choose(page, "Choose files", studio.write("photo.png", b"\x89PNG\0\xff"))
    expect(page.get_by_role("dialog")).to_contain_text("photo.png")
    expect(page.get_by_role("button", name="Publish")).to_have_count(0)


def test_each_dropped_item_stands_alone_and_the_preview_leads_with_what_matters(studio):
    studio.publish("same")
    studio.publish("zebra", "Old.")
    studio.skill("skills/local")
    studio.skill("pack/zipped")
    archive = shutil.make_archive(studio.folder / "pack", "zip", studio.folder / "pack")
    for name in ["same", "zebra", "local"]:
        studio.skill(f"set/{name}")
    studio.write('set/zebra/say "hi" 100%25.md', "Hi.")
    studio.write("set/zebra/Icon\r", "")
    page = studio.open()
    sees(page, "3 skills")
    cut = studio.write("cut.zip", b"PK\3\4")
    drop(page, studio.skill("loose"), archive, cut, studio.folder / "set")

    dialog = page.get_by_role("dialog")
    totals = ["1 left out", "1 replaced", "3 new", "1 unchanged", "1 shadowed", "1 warning"]
    expect(dialog.locator(".totals .badge")).to_have_text(totals)
    expect(dialog.get_by_role("listitem").first).to_contain_text("cut.zip")
    rows = dialog.locator(".item")
    expect(rows.locator("strong")).to_have_text(["zebra", "local", "loose", "zipped", "same"])
    expect(rows.nth(1).locator(".badge")).to_have_text("shadowed by the skills folder")
    rows.first.get_by_text("2 files").click()
    sees(rows.first, 'say "hi" 100%25.md')
    confirm(page, "Publish 4 skills")
    sees(page, "but agents get the skills folder’s")
    assert studio.files("zebra") == {'say "hi" 100%25.md': b"Hi."}
    assert studio.files("loose") == {}


def test_a_file_that_changed_after_the_preview_is_named(studio):
    file = studio.skill("notes", "First.")
    page = studio.open()
    page.get_by_role("button", name="Upload").first.click()
    choose(page, "Choose files", file)
    sees(page, "1 new")
    os.utime(studio.skill("notes", "Second, and longer."), (0, 1_000_000))
    press(page, "Publish 1 skill")
    expect(page.get_by_role("alert")).to_contain_text("SKILL.md has changed since you chose it")
    choose(page, "Choose files", file)
    expect(page.get_by_role("alert")).to_have_count(0)
    confirm(page, "Publish 1 skill")
    assert studio.instructions("notes") == "Second, and longer."
