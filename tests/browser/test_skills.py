import re

from actions import confirm, follow, press, sees, send
from playwright.sync_api import expect

HTML = "<img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"


def test_a_large_catalog_is_paged_and_searched(studio):
    for number in range(10_000):
        studio.skill(f"skills/s{number:05}")
    studio.skill("team/returns", description="Refunding an order.")
    studio.write("skillbelt.yaml", "sources: { team: ./team }")
    page = studio.open()
    rows = page.get_by_role("listitem")
    sees(page, "10,001 skills")
    expect(rows).to_have_count(100)
    press(page, "Show more (9,901 left)")
    expect(rows).to_have_count(200)

    rows.nth(150).click()
    sees(page, "Cost in the prompt")
    page.go_back()
    expect(rows.nth(150)).to_be_in_viewport()
    expect(rows.nth(150).get_by_role("link")).to_be_focused()

    page.keyboard.press("/")
    page.keyboard.type("refunds")
    expect(rows).to_have_text([re.compile("returns")])
    rows.click()
    sees(page, "Cost in the prompt")
    follow(page.get_by_role("main"), "Skills")
    expect(page.get_by_label("Search skills")).to_have_value("refunds")
    page.get_by_label("Source", exact=True).select_option("default")
    sees(page, "No skill matches")


def test_a_folder_s_skill_is_shown_whole_and_is_read_only(studio):
    studio.skill("skills/pdf", "# Forms\n\nSee [the guide](guide.md) and [this](gone.md).")
    studio.write("skills/pdf/guide.md", "Fill every field.")
    page = studio.open("skill?at=default/pdf")
    expect(page.get_by_role("heading", name="Forms")).to_be_visible()
    expect(page.locator(".findings")).to_contain_text("gone.md")
    eager = studio.cli("plan", "--eager", "pdf")["skills"][0]["tokens"]
    sees(page, f"Eager{eager} tokens")
    sees(page, "Read-only")
    expect(page.get_by_text(re.compile("^(Edit|Delete|History)$"))).to_have_count(0)

    follow(page, "the guide")
    sees(page, "Fill every field.")
    with page.expect_download() as download:
        press(page, "Download")
    assert download.value.path().read_text() == "Fill every field."


def test_a_skill_full_of_html_stays_text_in_every_view(studio):
    links = "[run](javascript:alert(1)) ![picture](http://127.0.0.1:1/a.png)"
    studio.skill("drafts/markup", f"{HTML}\n\n{links}\n\n{'> ' * 5000}deep", f"Markup {HTML}")
    name = "<img src=x onerror=alert(1)>.svg"
    studio.write(f"drafts/markup/{name}", f"<svg onload='alert(1)'>{HTML}</svg>")
    studio.cli("push", "drafts/markup", "--to", "default")
    studio.write("skillbelt.yaml", "agents: { <b>: { skills: [markup], skills_eager: true } }")
    page = studio.open()

    def shows_it_as_text(where):
        expect(page.locator(where).filter(has_text=HTML).first).to_be_visible()
        expect(page.locator("main :is(img, script, [href^=javascript])")).to_have_count(0)
        assert page.title() != "ran"

    shows_it_as_text(".clamp")
    page.get_by_role("listitem").click()
    shows_it_as_text(".prose")
    sees(page, "deep")
    follow(page, "Files (2)")
    follow(page, name)
    shows_it_as_text("pre:has-text('<svg')")
    follow(page, "History")
    shows_it_as_text(".diff")
    follow(page, "Edit")
    shows_it_as_text(".preview")
    follow(page, "Agents")
    shows_it_as_text("pre")
    follow(page, "Playground")
    send(page, "markup onerror script")
    shows_it_as_text(".answer")


def test_deleting_asks_first_and_can_be_undone(studio):
    studio.publish("notes")
    page = studio.open("skill?at=default/notes")
    press(page, "Delete")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert len(studio.cli("list")["skills"]) == 1

    press(page, "Delete")
    confirm(page, "Delete")
    sees(page, "No skills yet")
    follow(page, "Deleted")
    press(page, "Restore notes")
    sees(page, "Nothing has been deleted")
    assert len(studio.cli("list")["skills"]) == 1


def test_history_shows_each_change_and_rolls_back(studio):
    studio.publish("notes", "First.")
    studio.publish("notes", "Second.")
    page = studio.open("skill?at=default/notes&tab=history")
    expect(page.locator("del")).to_have_text("-First.")
    expect(page.locator("ins")).to_have_text("+Second.")
    page.get_by_label("Revisions").get_by_role("link").last.click()
    press(page, "Roll back to this")
    expect(page.get_by_role("dialog").locator("ins")).to_have_text("+First.")
    confirm(page, "Roll back")
    expect(page.get_by_role("article")).to_have_text("First.")
    assert studio.instructions("notes") == "First."


def test_a_long_file_list_keeps_its_place(studio):
    studio.publish("notes", files={f"{n:03}.txt": f"Page {n}." for n in range(150)})
    page = studio.open("skill?at=default/notes&tab=files")
    for number in [120, 121]:
        follow(page, f"{number}.txt")
        sees(page, f"Page {number}.")
        expect(page.get_by_role("link", name=f"{number}.txt")).to_be_in_viewport()
    page.go_back()
    sees(page, "Page 120.")
    expect(page.get_by_role("link", name="120.txt")).to_be_in_viewport()


def test_a_skill_that_cannot_be_opened_can_be_rolled_back_or_deleted(studio):
    studio.publish("notes", "First.")
    blobs = studio.folder / ".skillbelt/library/blobs"
    first = set(blobs.iterdir())
    studio.publish("notes", "Second.")
    for blob in set(blobs.iterdir()) - first:
        blob.write_text("Damaged.")
    page = studio.open("skill?at=default/notes")
    expect(page.get_by_role("button", name="Delete")).to_be_visible()
    page.get_by_label("Revisions").get_by_role("link").last.click()
    press(page, "Roll back to this")
    confirm(page, "Roll back")
    expect(page.get_by_role("article")).to_have_text("First.")


def test_history_shows_a_file_that_became_executable(studio):
    studio.publish("notes", files={"run.sh": "ls"})
    (studio.folder / "drafts/notes/run.sh").chmod(0o755)
    studio.cli("push", "drafts/notes", "--to", "default")
    sees(studio.open("skill?at=default/notes&tab=history"), "made executable")
