import re
from urllib.parse import urlparse

from actions import add_file, confirm, editor, follow, held, open_file, press, retype, save, sees
from playwright.sync_api import expect

EDIT = "edit?at=default/notes"


def test_a_new_skill_is_checked_as_it_is_typed(studio):
    page = studio.open("edit")
    editor(page).fill("---\nname: notes\ndescription:\n---\n")
    sees(page, "1 error")
    expect(page.locator(".findings")).to_contain_text(re.compile("description", re.IGNORECASE))
    editor(page).fill("---\nname: notes\ndescription: Notes.\n---\n# Title\n\n[More](more/a.md)")
    sees(page, "1 warning")
    expect(page.get_by_role("heading", name="Title")).to_be_visible()

    press(page, "Add file")
    page.get_by_label("Path").fill("more/a.md")
    confirm(page, "Add")
    editor(page, "more/a.md").fill("More notes.")
    sees(page, "Valid")
    page.keyboard.press("Control+s")
    sees(page, "Saved notes")
    read = studio.cli("call", "read_resource", '{"skill": "notes", "path": "more/a.md"}')
    assert read["text"] == "More notes."


def test_an_edit_keeps_line_ends_and_binary_files(studio):
    text = "\ufeff---\r\nname: notes\r\ndescription: Notes.\r\n---\r\nOld.\r\n"
    studio.write("notes/SKILL.md", text)
    studio.write("notes/logo.bin", b"\0\xff")
    studio.write("notes/spare.txt", "Spare.")
    studio.cli("push", "notes", "--to", "default")
    page = studio.open(EDIT)
    retype(page, "Old.", "New.")
    page.get_by_label("File", exact=True).select_option("logo.bin")
    expect(editor(page, "logo.bin")).to_be_disabled()
    page.get_by_label("File", exact=True).select_option("spare.txt")
    expect(editor(page, "spare.txt")).to_have_value("Spare.")
    press(page, "Remove file")
    press(page, "Save")
    sees(page, "Saved notes")

    studio.cli("export", "notes", "out")
    files = {file.name: file.read_bytes() for file in (studio.folder / "out").rglob("*.*")}
    assert files == {"SKILL.md": text.replace("Old", "New").encode(), "logo.bin": b"\0\xff"}


def test_unsaved_text_survives_a_stray_click_and_a_restart(studio):
    studio.publish("notes", "Old.")
    page = studio.open(EDIT)
    retype(page, "Old.", "New.")
    follow(page, "Sources")
    confirm(page, "Cancel")
    assert page.url.endswith(EDIT)

    studio.stop()
    press(page, "Save")
    sees(page, "Studio isn’t answering")
    studio.start("--port", str(urlparse(studio.address).port))
    press(page, "Save")
    sees(page, "Open the link that Studio printed")
    page.goto(studio.link)
    page.wait_for_url(lambda url: url.endswith(EDIT))
    press(page, "Save")
    sees(page, "Saved notes")
    assert studio.instructions("notes") == "New."


def test_a_new_file_s_path_is_held_to_the_rules_of_packing(studio):
    studio.publish("notes", files={"references/a.md": "Kept."})
    page = studio.open(EDIT)
    for path, why in {
        "references/": "is a folder",
        "references": "both a file and a folder",
        "config/prod.env": "private file",
    }.items():
        add_file(page, path)
        expect(page.get_by_role("alert")).to_contain_text(why)
        confirm(page, "Cancel")
    add_file(page, "./references/a.md")
    expect(editor(page, "references/a.md")).to_have_value("Kept.")
    expect(editor(page, "references/a.md")).to_be_focused()


def test_what_is_typed_during_a_save_stays_in_the_editor(studio):
    page = studio.open("edit")
    retype(page, "Write the instructions here.", "First.")
    with held(page, "skill"):
        press(page, "Save")
        sees(page, "Waiting for the library")
        retype(page, "First.", "Second.")
    sees(page, "isn’t saved yet")
    assert studio.instructions("my-skill").endswith("First.")
    press(page, "Save")
    expect(page.get_by_role("article")).to_contain_text("Second.")


def test_removing_a_file_with_unsaved_text_asks_first(studio):
    studio.publish("notes", files={"a.md": "Old."})
    page = studio.open(EDIT)
    open_file(page, "a.md")
    retype(page, "Old.", "New.", "a.md")
    press(page, "Remove file")
    confirm(page, "Cancel")
    expect(editor(page, "a.md")).to_have_value("New.")
    press(page, "Remove file")
    confirm(page, "Remove")
    save(page, "notes")
    assert studio.files("notes") == {}


def test_a_new_skill_that_the_folder_shadows_says_so(studio):
    studio.skill("skills/my-skill")
    page = studio.open("edit")
    retype(page, "Write the instructions here.", "Mine.")
    save(page, "my-skill")
    sees(page, "get an earlier skill of that name")
    follow(page, "Files (1)")
    expect(page.locator("pre")).to_contain_text("Mine.")


def test_a_saved_prerelease_is_not_shown_as_current(studio):
    studio.publish("notes", "Old.", version="1.0.0")
    page = studio.open(EDIT)
    retype(page, "1.0.0", "2.0.0-rc.1")
    save(page, "notes as a prerelease")
    expect(page.locator(".menu [aria-current]")).to_contain_text("2.0.0-rc.1")
