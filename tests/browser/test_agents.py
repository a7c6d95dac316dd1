"""An agent's settings: no change is lost, and the page shows only what its plan says."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

from actions import chip, confirm, follow, held, press, save, sees
from playwright.sync_api import expect


def open_agent(studio, skills, sources=""):
    for name in ["a", "b", "c"]:
        studio.publish(name, version="2.0.0")
    studio.write("skillbelt.yaml", f"{sources}agents:\n  bot:\n    skills: {{ {skills} }}\n")
    page = studio.open("agents")
    expect(page.locator(".chips .item").first).to_be_visible()
    return page


def saved(studio):
    return studio.config.split("skills: { ")[1].removesuffix(" }\n")


def scope(page, label):
    page.get_by_label("Which skills").select_option(label)
    expect(page.locator(".chips[aria-busy]")).to_have_count(0)


def is_unchanged(page):
    expect(page.locator(".savebar")).to_be_hidden()


def test_a_change_that_is_taken_back_leaves_the_lists_and_their_pins(studio):
    page = open_agent(studio, "names: [a@^2, b], eager: [b@^2, a]")
    scope(page, "Every skill in default")
    sees(page, "Unsaved changes")
    scope(page, "Chosen skills")
    is_unchanged(page)
    chip(page, "b", "Lazy").click()
    chip(page, "b", "Eager").click()
    is_unchanged(page)

    chip(page, "b", "Lazy").click()
    save(page, "bot")
    assert saved(studio) == "names: [a@^2, b], eager: [a], pin: [b@^2]"


def test_leaving_and_rejoining_an_eager_all_keeps_it(studio):
    page = open_agent(studio, "eager: all")
    chip(page, "b", "Lazy").click()
    sees(page, "Unsaved changes")
    chip(page, "b", "Eager").click()
    is_unchanged(page)


def test_a_change_made_during_a_save_is_kept(studio):
    page = open_agent(studio, "names: [a, b]")
    chip(page, "a", "Eager").click()
    with held(page, "agent"):
        press(page, "Save")
        chip(page, "b", "Eager").click()
    sees(page, "Saved bot")
    assert saved(studio) == "names: [a, b], eager: [a]"
    press(page, "Save")
    is_unchanged(page)
    assert saved(studio) == "names: [a, b], eager: [a, b]"


def test_saving_over_theirs_merges_the_lists(studio):
    page = open_agent(studio, "names: [a, b]")
    press(page, "Detach a")
    studio.write("skillbelt.yaml", studio.config.replace("b]", "b, c]"))
    press(page, "Save")
    sees(page, "names is now [a, b, c], and saving makes it [b, c]")
    press(page, "Save over theirs")
    sees(page, "Saved bot")
    assert saved(studio) == "names: [b, c]"


def test_a_source_that_is_down_is_named_and_its_skills_are_never_dropped(studio):
    page = open_agent(studio, "sourceName: [default, gone], eager: all", "sources: { gone: ./x }\n")
    sees(page, "This list leaves out gone")
    scope(page, "Chosen skills")
    chip(page, "a", "Lazy").click()
    expect(page.get_by_text("Not all of them are known")).to_have_count(2)
    expect(page.get_by_label("Which skills")).to_have_value("Every skill in default, gone")
    is_unchanged(page)
    follow(page, "Playground")
    sees(page.get_by_role("region", name="Side A"), "This list leaves out gone")


class Site(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("cache-control", "no-cache")
        super().end_headers()


def test_a_stale_catalog_is_shown_as_stale_in_every_view(studio):
    studio.skill("team/a")
    studio.cli("build", "--source", "./team", "--out", "site")
    with HTTPServer(("127.0.0.1", 0), partial(Site, directory=studio.folder / "site")) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        team = f"{{ url: 'http://127.0.0.1:{site.server_port}/', stale: 1h }}"
        agents = "agents: { bot: { skills: { sourceName: team } } }"
        studio.write("skillbelt.yaml", f"sources: {{ team: {team} }}\n{agents}")
        page = studio.open("agents")
        expect(chip(page, "a", "Lazy")).to_be_visible()
        site.shutdown()
    for section in ["Skills", "Agents", "Playground"]:
        follow(page, section)
        expect(page.get_by_role("heading", level=1)).to_have_text(section)
        sees(page, "which may be stale")
    follow(page, "Sources")
    expect(page.locator("section header", has_text="team")).to_contain_text("Stale")


def test_without_a_plan_each_skill_is_listed_once_and_can_be_detached(studio):
    page = open_agent(studio, "names: [default/a@^2, b, typo], eager: [a, default/b]")
    expect(page.locator(".chips strong")).to_have_text(["a", "b", "typo"])
    press(page, "Detach a")
    expect(page.get_by_role("button", name="Detach b")).to_be_focused()
    press(page, "Detach typo")
    save(page, "bot")
    assert saved(studio) == "names: [b], eager: [default/b]"


def test_a_renamed_agent_is_not_shown_as_an_empty_one(studio):
    page = open_agent(studio, "names: [a]")
    follow(page, "bot")
    studio.write("skillbelt.yaml", studio.config.replace("bot", "helper"))
    page.reload()
    sees(page, "No such agent")
    follow(page, "helper")
    expect(chip(page, "a", "Lazy")).to_be_visible()


def test_an_agent_is_given_every_skill_of_another_source(studio):
    studio.skill("team/d")
    page = open_agent(studio, "names: [a]", "sources: { team: ./team }\n")
    scope(page, "Every skill in team")
    expect(page.locator(".chips a")).to_have_text(["d"])
    save(page, "bot")
    assert saved(studio) == "sourceName: team"


def test_the_focus_stays_and_the_toast_covers_no_button(studio):
    page = open_agent(studio, "names: [a, b]")
    press(page, "Attach")
    page.get_by_role("checkbox", name="About c.").check()
    confirm(page, "Done")
    expect(page.get_by_role("button", name="Attach")).to_be_focused()
    save(page, "bot")
    press(page, "Detach a")
    expect(page.get_by_role("button", name="Detach b")).to_be_focused()
    toast, main = page.locator(".toast").bounding_box(), page.get_by_role("main").bounding_box()
    assert toast["x"] + toast["width"] <= main["x"]


def test_globs_and_the_other_policy_keys_are_shown_and_kept(studio):
    others = "listing: names, note_budget: 300"
    lists = "names: ['*'], exclude: [c], pin: [a@^2], always_listed: [b]"
    page = open_agent(studio, f"{others}, {lists}")
    sees(page, "listing: names")
    sees(page, "note_budget: 300")
    expect(page.locator(".chips .badge")).to_have_text(["^2", "name only"])
    expect(chip(page, "b", "Listed")).to_have_attribute("aria-pressed", "true")

    press(page, "Stop excluding c")
    chip(page, "c", "Eager").click()
    press(page, "Detach b")
    expect(page.locator(".chips a")).to_have_text(["a", "c"])
    save(page, "bot")
    lists = "names: ['*'], exclude: [b], pin: [a@^2], always_listed: [], eager: [c]"
    assert saved(studio) == f"{others}, {lists}"


def test_a_withdrawn_skill_that_the_agent_goes_on_without_can_be_detached(studio):
    page = open_agent(studio, "names: [a, b], eager: [b]")
    studio.cli("remove", "b")
    page.reload()
    expect(page.locator(".chips a")).to_have_text(["a"])
    press(page, "Detach b")
    save(page, "bot")
    assert saved(studio) == "names: [a], eager: []"


def test_a_skill_made_eager_among_every_skill_joins_the_list_on_the_way_back(studio):
    page = open_agent(studio, "names: [a@^2]")
    scope(page, "Every skill in default")
    chip(page, "c", "Eager").click()
    scope(page, "Chosen skills")
    save(page, "bot")
    assert saved(studio) == "names: [a@^2, c], eager: [c]"


def test_one_skill_can_leave_a_glob(studio):
    page = open_agent(studio, "eager: ['?@^2']")
    expect(chip(page, "b", "Eager")).to_have_attribute("aria-pressed", "true")
    chip(page, "b", "Lazy").click()
    save(page, "bot")
    assert saved(studio) == "eager: [a@^2, c@^2], pin: [b@^2]"


def test_a_range_outlives_its_list_and_a_detachment_that_is_taken_back(studio):
    page = open_agent(studio, "names: [a@^2, b], eager: [b@^2]")
    press(page, "Detach b")
    press(page, "Attach")
    page.get_by_role("dialog").get_by_role("checkbox", name="About b.").check()
    press(page, "Done")
    is_unchanged(page)
    scope(page, "Every skill in default")
    save(page, "bot")
    assert saved(studio) == "eager: [b@^2], pin: [a@^2]"


def test_choosing_from_many_skills_starts_with_all_of_them(studio):
    for number in range(60):
        studio.skill(f"skills/s{number}")
    page = open_agent(studio, "enabled: true")
    scope(page, "Chosen skills")
    save(page, "bot")
    assert saved(studio).count(",") == 63


def test_saving_over_theirs_keeps_their_order(studio):
    page = open_agent(studio, "eager: [a, b]")
    chip(page, "c", "Eager").click()
    studio.write("skillbelt.yaml", studio.config.replace("[a, b]", "[b, a]"))
    press(page, "Save")
    press(page, "Save over theirs")
    sees(page, "Saved bot")
    assert saved(studio) == "eager: [b, a, c]"
