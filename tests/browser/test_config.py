from actions import chip, choose, confirm, follow, press, sees, send
from playwright.sync_api import expect

CONFIG = """\
# Ours and the host's.
sources:
  team: ${TEAM}  # never resolved
agents:
  support:
    model: gpt-4o-mini
    skills:
      sourceName: team
      names:
        - refunds  # large
        - tone
"""


def open_support(studio):
    studio.skill("team-folder/refunds", "Refunds take five days. " * 200)
    studio.skill("team-folder/tone", "Be brief.")
    studio.write("skillbelt.yaml", CONFIG)
    studio.start(env={"TEAM": "./team-folder"})
    return studio.open("agents")


def test_an_upload_is_attached_to_a_new_agent_which_then_loads_it(studio):
    file = studio.skill("shipping", "Parcels leave on Tuesdays.", "When parcels are shipped.")
    page = studio.open()
    page.get_by_role("button", name="Upload").first.click()
    choose(page, "Choose files", file)
    confirm(page, "Publish 1 skill")

    follow(page, "Agents")
    press(page, "New agent")
    page.get_by_label("Name").fill("support")
    confirm(page, "Create")
    press(page, "Attach")
    page.get_by_role("checkbox", name="shipping").check()
    confirm(page, "Done")
    press(page, "Save")
    sees(page, "Saved support")
    assert studio.config == "agents:\n  support:\n    skills: [shipping]\n"

    follow(page, "Try in Playground")
    lazy, _ = send(page, "When do parcels leave?")
    sees(lazy, 'load_skill_reference {"name":"shipping"}')
    expect(lazy.locator(".answer").last).to_contain_text("Tuesdays")
    assert "Tuesdays" in studio.cli("run", "When do parcels leave?", "--agent", "support")["text"]


def test_chips_and_budget_are_previewed_and_saved_in_place(studio):
    page = open_support(studio)
    prompt = page.locator("pre")
    expect(prompt).to_contain_text("About refunds.")
    chip(page, "refunds", "Eager").click()
    expect(prompt).to_contain_text("Refunds take five days.")
    chip(page, "tone", "Eager").click()
    press(page, "Raise tone")
    page.get_by_label("Budget in tokens").fill("600")
    demoted = page.get_by_role("listitem").filter(has_text="now lazy")
    expect(demoted).to_contain_text("In the eager list, but")
    assert studio.config == CONFIG

    press(page, "Save")
    sees(page, "Saved support")
    assert studio.config == CONFIG + "      eager: [tone, refunds]\n      budget: 600\n"
    plan = studio.cli("plan", "--agent", "support", env={"TEAM": "./team-folder"})
    assert prompt.text_content() == plan["prompt"]
    sees(page, f"{plan['tokens']} tokens of 600")
    press(page, f"Tools ({len(plan['tools'])})")
    expect(prompt).to_contain_text(plan["tools"][0]["name"])


def test_one_skill_can_leave_an_eager_all(studio):
    studio.skill("skills/a")
    studio.skill("skills/b")
    studio.write("skillbelt.yaml", "agents:\n  all:\n    skills: { eager: all }\n")
    page = studio.open("agents")
    chip(page, "a", "Lazy").click()
    press(page, "Save")
    sees(page, "Saved all")
    assert studio.config == "agents:\n  all:\n    skills: { eager: [b] }\n"


def test_an_agent_that_names_a_missing_skill_can_be_mended(studio):
    studio.skill("skills/a")
    agent = "agents:\n  old:\n    skills: {{ names: [{}], eager: [{}] }}\n"
    studio.write("skillbelt.yaml", agent.format("a, gone@^1", "gone"))
    page = studio.open("agents")
    expect(page.get_by_role("alert")).to_contain_text("gone")
    press(page, "Detach gone")
    press(page, "Save")
    sees(page, "Saved old")
    assert studio.config == agent.format("a", "")


def test_an_agent_changed_in_the_file_is_not_overwritten_unasked(studio):
    page = open_support(studio)
    chip(page, "tone", "Eager").click()
    studio.write("skillbelt.yaml", CONFIG + "      budget: 900\n")
    press(page, "Save")
    sees(page, "Someone changed this agent")
    sees(page, "budget is now 900, which saving keeps")
    assert "eager" not in studio.config
    press(page, "Save over theirs")
    sees(page, "Saved support")
    assert studio.config == CONFIG + "      budget: 900\n      eager: [tone]\n"


def test_sources_are_checked_added_and_removed(studio):
    config = "sources:\n  gone: ./gone # moved\n"
    studio.write("skillbelt.yaml", config)
    studio.skill("skills/a")
    studio.skill("more/b")
    page = studio.open()
    sees(page, "This list leaves out gone")
    follow(page, "See Sources")
    expect(page.locator("section", has_text="gone")).to_contain_text("Unavailable")

    press(page, "Add source")
    page.get_by_label("Name").fill("more")
    page.get_by_label("Location").fill("./${HOME}")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("environment variable")
    page.get_by_label("Location").fill("./more")
    confirm(page, "Add")
    added = page.locator("section", has_text="more").locator("header")
    expect(added).to_have_text("morefolderread-only1 skillHealthy")
    assert studio.config == config + "  more: ./more\n"

    press(page, "Remove more")
    confirm(page, "Remove")
    assert studio.config == config


def test_a_broken_config_is_explained_until_it_is_mended(studio):
    page = studio.open()
    sees(page, "No skills yet")
    studio.write("skillbelt.yaml", "agents: [")
    follow(page, "Agents")
    expect(page.locator(".empty")).to_contain_text("skillbelt.yaml")
    studio.write("skillbelt.yaml", "")
    press(page, "Try again")
    sees(page, "No agents yet")


def test_a_demoted_skill_offers_the_budget_that_works(studio):
    page = open_support(studio)
    chip(page, "refunds", "Eager").click()
    page.get_by_label("Budget in tokens").fill("600")
    remedy = page.get_by_role("button", name="Set the budget to")
    budget = remedy.text_content().split()[-1].replace(",", "")
    sees(page, "now lazy")
    remedy.click()
    expect(page.locator("pre")).to_contain_text("Refunds take five days.")
    expect(page.get_by_label("Budget in tokens")).to_have_value(budget)
    expect(remedy).to_have_count(0)


def test_a_cancelled_source_is_not_added_when_it_answers_later(studio, silent):
    page = studio.open("sources")
    press(page, "Add source")
    page.get_by_label("Name").fill("slow")
    page.get_by_label("Location").fill(f"http://127.0.0.1:{silent.getsockname()[1]}/")
    page.keyboard.press("Enter")
    sees(page, "Waiting for the source")
    connection, _ = silent.accept()
    with connection:
        confirm(page, "Cancel")
        # Studio hangs up on the source, so no answer can reach it.
        connection.settimeout(5)
        while connection.recv(4096):
            pass
    assert not (studio.folder / "skillbelt.yaml").exists()


def test_the_default_source_is_not_healthy_while_its_library_is_down(studio):
    studio.skill("skills/a")
    studio.write(".skillbelt/library/index", "Damaged.")
    page = studio.open()
    sees(page, "This list leaves out part of default")
    follow(page, "See Sources")
    sees(page, "Partly unavailable")
