"""Two people change one skill."""

import re

import pytest
from actions import choose, confirm, editor, follow, open_file, press, retype, save, sees
from playwright.sync_api import expect

EDIT = "edit?at=default/notes"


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


def merge(page):
    press(page, "Save")
    press(page, "Merge their changes")


def test_a_leftover_separator_is_refused_and_an_underlined_heading_is_not(studio):
    studio.publish("notes", "Heading\n=======\n\nTwo.")
    page = studio.open(EDIT)
    retype(page, "Two.", "Mine.")
    studio.publish("notes", "Heading\n=======\n\nTheirs.")
    merge(page)
    sees(page, "You both changed the same lines")
    editor(page).fill(re.sub(r"(?m)^[<>]{7}.*\n", "", editor(page).input_value()))
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("delete the markers")
    retype(page, "=======\nTheirs.\n", "")
    save(page, "notes")
    assert studio.instructions("notes") == "Heading\n=======\n\nMine."


def test_a_file_opened_after_their_save_is_that_of_the_editor_s_revision(studio):
    studio.publish("notes", files={"terms.md": "30 days\n"})
    page = studio.open(EDIT)
    sees(page, "Valid")
    studio.publish("notes", files={"terms.md": "60 days\n"})
    open_file(page, "terms.md")
    retype(page, "30 days", "45 days", "terms.md")
    merge(page)
    expect(editor(page, "terms.md")).to_have_value(re.compile("45 days\n=======\n60 days"))


@pytest.mark.parametrize("kept", ["mine", "theirs"])
def test_removing_what_they_changed_waits_for_a_choice(studio, kept):
    studio.publish("notes", files={"a.md": "Old.", "logo.bin": b"\0\xff"})
    page = studio.open(EDIT)
    for path in ["a.md", "logo.bin"]:
        open_file(page, path)
        press(page, "Remove file")
        expect(editor(page)).to_be_visible()
    theirs = {"a.md": b"New.", "logo.bin": b"\0\xfe"}
    studio.publish("notes", files=theirs)
    merge(page)
    sees(page, "You removed logo.bin, and they changed it.")
    press(page, "Save")
    sees(page, "Choose whose change to keep")
    for _ in theirs:
        page.get_by_role("button", name=f"Keep {kept}").first.click()
    save(page, "notes")
    assert studio.files("notes") == (theirs if kept == "theirs" else {})


def test_restoring_to_save_keeps_their_last_change_and_every_version(studio):
    studio.publish("notes", "Zero.", version="1.0.0")
    studio.publish("notes", "One.\n\nTwo.\n\nThree.", version="2.0.0")
    page = studio.open(EDIT)
    retype(page, "Three.", "Mine.")
    studio.publish("notes", "Theirs.\n\nTwo.\n\nThree.", version="2.0.0")
    studio.cli("remove", "notes")
    press(page, "Save")
    press(page, "Restore it and save")
    press(page, "Merge their changes")
    sees(page, "Their changes are merged with yours")
    save(page, "notes")
    assert studio.instructions("notes") == "Theirs.\n\nTwo.\n\nMine."
    assert studio.instructions("notes@^1") == "Zero."

    follow(page, "History")
    oldest = page.get_by_label("Revisions").get_by_role("link").filter(has_text="1.0.0")
    oldest.click()
    page.reload()
    expect(oldest).to_have_attribute("aria-current", "page")


def test_a_rollback_shows_a_save_made_after_its_preview(studio):
    studio.publish("notes", "First.")
    studio.publish("notes", "Second.")
    page = studio.open("skill?at=default/notes&tab=history")
    page.get_by_label("Revisions").get_by_role("link").last.click()
    press(page, "Roll back to this")
    studio.publish("notes", "Third.")
    press(page, "Roll back")
    sees(page, "Someone else saved this skill")
    expect(page.get_by_role("dialog").locator("ins")).to_have_text(["+Third.", "+First."])
    assert studio.instructions("notes") == "Third."
    confirm(page, "Roll back")
    assert studio.instructions("notes") == "First."


def test_a_restore_leaves_a_skill_that_was_published_meanwhile(studio):
    studio.publish("notes", "Old.")
    studio.cli("remove", "notes")
    page = studio.open("deleted")
    sees(page, "About notes.")
    studio.publish("notes", "New.")
    press(page, "Restore notes")
    sees(page, "was published by someone else meanwhile")
    sees(page, "Nothing has been deleted")
    assert studio.instructions("notes") == "New."


def test_an_upload_is_previewed_again_after_someone_s_save(studio):
    page = studio.open()
    page.get_by_role("button", name="Upload").first.click()
    choose(page, "Choose files", studio.skill("mine/notes", "Mine."))
    sees(page, "1 new")
    studio.publish("notes", "Theirs.")
    press(page, "Publish 1 skill")
    sees(page, "Nothing was published")
    sees(page, "replaces the current one")
    assert studio.instructions("notes") == "Theirs."
    confirm(page, "Publish 1 skill")
    assert studio.instructions("notes") == "Mine."
