import re
from urllib.parse import urlparse

from actions import confirm, editor, follow, press, retype, sees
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


def race(studio, first_edit, second_edit):
    studio.publish("notes", "One.\n\nTwo.\n\nThree.")
    first, second = studio.open(EDIT), studio.open(EDIT)
    retype(first, *first_edit)
    retype(second, *second_edit)
    press(first, "Save")
    sees(first, "Saved notes")
    press(second, "Save")
    sees(second, "Someone else saved this skill")
    expect(second.locator("ins")).to_have_text(f"+{first_edit[1]}")
    press(second, "Merge their changes")
    return second


def test_two_people_s_edits_are_merged(studio):
    page = race(studio, ("One.", "Theirs."), ("Three.", "Mine."))
    sees(page, "Their changes are merged with yours")
    press(page, "Save")
    sees(page, "Saved notes")
    assert studio.instructions("notes") == "Theirs.\n\nTwo.\n\nMine."


def test_a_clash_keeps_both_texts_and_its_markers_are_never_saved(studio):
    page = race(studio, ("Two.", "Theirs."), ("Two.", "Mine."))
    sees(page, "You both changed the same lines")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("delete the markers")
    editor(page).fill(re.sub(r"(?m)^[<=>]{7}.*\n", "", editor(page).input_value()))
    press(page, "Save")
    sees(page, "Saved notes")
    assert studio.instructions("notes") == "One.\n\nMine.\nTheirs.\n\nThree."


def test_an_edit_outlives_the_skill_s_deletion(studio):
    studio.publish("notes", "Old.")
    page = studio.open(EDIT)
    retype(page, "Old.", "New.")
    studio.cli("remove", "notes")
    press(page, "Save")
    press(page, "Restore it and save")
    sees(page, "Saved notes")
    assert studio.instructions("notes") == "New."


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
