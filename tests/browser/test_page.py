"""What holds for the page as a whole. With SCREENSHOTS set to a folder, each view is saved there."""

import os
from pathlib import Path

import pytest
from actions import chip, choose, follow, press, retype, sees, send
from playwright.sync_api import expect

LOOKS = {
    "light": {"color_scheme": "light", "viewport": {"width": 1280, "height": 800}},
    "dark": {"color_scheme": "dark", "viewport": {"width": 1280, "height": 800}},
    "narrow": {"color_scheme": "light", "viewport": {"width": 360, "height": 740}},
}


def tour(studio, page):
    """Goes through the views, and yields the name of each once it is shown."""
    sees(page, "6 skills")
    yield "skills"
    studio.skill("drafts/shipping", "Parcels leave weekly.")
    studio.skill("drafts/tone-rules")
    studio.write("drafts/broken/SKILL.md", "")
    press(page, "Upload")
    choose(page, "Choose a folder", studio.folder / "drafts")
    sees(page, "Publish 2 skills")
    yield "upload"
    page.keyboard.press("Escape")
    follow(page, "Deleted")
    sees(page, "Nothing has been deleted")
    yield "deleted"
    page.goto(f"{studio.address}#/skill?at=default/refund-policy")
    sees(page, "Cost in the prompt")
    yield "skill"
    follow(page, "Files (3)")
    sees(page, "Download")
    yield "files"
    page.goto(f"{studio.address}#/skill?at=default/shipping&tab=history")
    sees(page, "+Parcels")
    yield "history"
    follow(page, "Edit")
    retype(page, "Tuesdays.", "Fridays. See [the rates](rates.md).")
    sees(page, "1 warning")
    yield "editor"
    studio.publish("shipping", "# Shipping\n\nParcels leave daily.")
    press(page, "Save")
    sees(page, "Someone else saved")
    yield "conflict"
    follow(page, "Sources")
    sees(page, "Discard changes?")
    yield "question"
    press(page, "Discard")
    sees(page, "Healthy")
    sees(page, "Unavailable")
    yield "sources"
    follow(page, "Agents")
    chip(page, "refund-policy", "Eager").click()
    page.get_by_label("Budget in tokens").fill("400")
    sees(page, "tokens of 400")
    sees(page, "Set the budget to")
    yield "agents"
    press(page, "Discard")
    follow(page, "greeter")
    press(page, "Attach")
    sees(page, "6 skills")
    yield "attach"
    press(page, "Done")
    follow(page, "Playground")
    sees(page, "The answer and each tool call")
    yield "playground"
    send(page, "Who do I escalate a legal threat to?")
    sees(page, "Against A")
    send(page, "Can I get a refund for an opened box?")
    expect(page.locator(".turn")).to_have_count(4)
    sees(page, "Against A")
    yield "run"


@pytest.mark.parametrize("look", LOOKS)
def test_every_view_is_accessible_and_fits_the_window(examples, look):
    examples.publish("shipping", "# Shipping\n\nParcels leave on Mondays.")
    examples.publish("shipping", "# Shipping\n\nParcels leave on Tuesdays.")
    examples.write("skillbelt.yaml", examples.config + "sources: { moved: ./moved }\n")
    page = examples.open(**LOOKS[look])
    page.evaluate(Path(os.environ["AXE_SCRIPT"]).read_text())
    problems = []
    for view in tour(examples, page):
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{look}-{view}.png", full_page=True, caret="initial")
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            problems.append(f"{view}: wider than the window")
        for rule in page.evaluate("axe.run({preload: false})")["violations"]:
            problems += [f"{view}: {rule['id']} at {node['target']}" for node in rule["nodes"]]
    assert problems == []


def test_the_keyboard_keeps_its_place_when_a_plan_arrives(examples):
    page = examples.open("agents?agent=greeter")
    page.get_by_role("link", name="tone-rules").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    sees(page, "Eager bodies")
    expect(chip(page, "tone-rules", "Eager")).to_be_focused()


def test_the_page_needs_the_link_and_takes_the_token_out_of_the_address(studio):
    studio.start()
    page = studio.blank()
    page.goto(studio.address)
    sees(page, "Open the link that Studio printed")
    page.goto(studio.link)
    sees(page, "No skills yet")
    assert "token" not in page.url
    page.reload()
    sees(page, "No skills yet")
