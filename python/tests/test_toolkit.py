"""Loading, a loop of one's own, errors, hooks and logging."""

import asyncio
import logging
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any, get_args

import pytest
import skillbelt
from conftest import LOAD, PNG, READ, REPOSITORY, write_skill
from skillbelt import Event, SkillbeltError, Skills


def test_a_path_is_a_string_or_a_path_and_the_config_is_found(folder: Path) -> None:
    prompt = skillbelt.load(source=folder).toolkit().system_prompt
    assert "refunds: Refund an order" in prompt
    Path("skillbelt.yaml").write_text("sources: {default: ./team}")
    for options in [{"source": "./team"}, {"source": ["team"]}, {"config": "skillbelt.yaml"}, {}]:
        assert skillbelt.load(**options).toolkit().system_prompt == prompt  # type: ignore[arg-type]


def test_an_agent_has_its_own_policy() -> None:
    skills = skillbelt.load(REPOSITORY / "examples/skillbelt.yaml", agent="support")
    assert "<skill_content" in skills.toolkit().system_prompt
    assert "<skill_content" not in skills.with_options(agent="support-lazy").toolkit().system_prompt


def test_mistakes_are_exceptions_with_codes(skills: Skills) -> None:
    mistakes: list[tuple[Any, str, str]] = [
        (lambda: skills.with_options(agent="suport"), "configuration_invalid", "`support`"),
        (lambda: skillbelt.load("absent.yaml"), "configuration_invalid", "absent.yaml"),
        (lambda: skillbelt.load(lock_file="absent.lock"), "configuration_invalid", "absent.lock"),
        (lambda: skills.toolkit().invoke("refund"), "skill_not_found", "refunds"),
        (lambda: skills.toolkit().activate("refunds").read("x"), "resource_not_found", "x"),
        (lambda: skills.toolkit(resume="{}"), "configuration_invalid", "snapshot"),
    ]
    for mistake, code, words in mistakes:
        with pytest.raises(SkillbeltError, match=words) as raised:
            mistake()
        assert pickle.loads(pickle.dumps(raised.value)).code == code


def test_a_call_takes_a_dict_or_json_and_a_wrong_one_is_a_result(skills: Skills) -> None:
    toolkit = skills.toolkit()
    assert toolkit.handles(LOAD) and not toolkit.handles("get_order")
    assert "30 days" in toolkit.call(LOAD, {"name": "refunds"}).text
    assert "30 days" in toolkit.call(LOAD, '{"name": "refunds"}').text
    image = toolkit.call(READ, {"skill": "refunds", "path": "label.png"})
    assert image.media == ("image/png", PNG)
    assert toolkit.call(READ, {"skill": "refunds", "path": "absent.md"}).is_error
    assert toolkit.call(LOAD, "{not json").is_error


def test_every_api_has_tool_definitions(skills: Skills) -> None:
    toolkit = skills.toolkit()
    assert toolkit.prompt_blocks == [toolkit.system_prompt]
    assert (
        toolkit.tool_definitions("anthropic")[0]["input_schema"] == toolkit.tools[0]["parameters"]
    )
    for api in get_args(skillbelt.Api):
        assert LOAD in str(toolkit.tool_definitions(api))


def test_a_note_and_a_skill_are_given_once(skills: Skills) -> None:
    toolkit, asked = skills.toolkit(), {"role": "user", "content": "Refund my order."}
    note = toolkit.note("Refund my order.")
    assert "Refund an order" in note
    assert "Refund an order" not in toolkit.note("Refund the other order too.")
    loaded = {"role": "tool", "content": toolkit.call(LOAD, {"name": "refunds"}).text}
    history = skills.toolkit().history([asked, loaded])
    assert history.notes == {0: note}
    assert "already loaded" in history.call(LOAD, {"name": "refunds"}).text


def test_reports_have_the_keys_that_their_types_say(skills: Skills, folder: Path) -> None:
    write_skill(folder, "broken", "[", "")
    toolkit = skills.toolkit()
    plan = toolkit.plan("Refund my order.")
    reports: list[tuple[Any, Any]] = [
        (plan, skillbelt.Plan),
        (plan["skills"][0], skillbelt.Decision),
        (plan["turns"][0], skillbelt.PlannedNote),
        (toolkit.tools[0], skillbelt.ToolSpec),
        (toolkit.search("parcel")[0], skillbelt.Hit),
        (toolkit.warnings[0], skillbelt.Diagnostic),
    ]
    for report, kind in reports:
        assert set(report) == kind.__required_keys__


def test_the_async_twins_give_the_same(skills: Skills) -> None:
    async def both(method: str, *arguments: object) -> None:
        async with await skills.atoolkit() as toolkit:
            awaited = await getattr(toolkit, f"a{method}")(*arguments)
        assert repr(awaited) == repr(getattr(skills.toolkit(), method)(*arguments))

    asyncio.run(both("call", LOAD, {"name": "refunds"}))
    asyncio.run(both("snapshot"))
    for method in ["note", "invoke", "activate", "search", "plan"]:
        asyncio.run(both(method, "refunds"))


def test_a_snapshot_keeps_its_versions_after_an_edit(skills: Skills, folder: Path) -> None:
    with skills.toolkit() as toolkit:
        toolkit.invoke("refunds")
        prompt, snapshot = toolkit.system_prompt, toolkit.snapshot()
    write_skill(folder, "refunds", "Refund nothing at all.", "Never again.")
    resumed = skills.toolkit(resume=snapshot)
    assert resumed.system_prompt == prompt and "30 days" in resumed.invoke("refunds")
    assert "Never again" in skills.toolkit().invoke("refunds")


def test_a_lock_file_pins_the_skills(folder: Path) -> None:
    subprocess.run([sys.executable, "-m", "skillbelt", "lock", "--source", folder], check=True)
    write_skill(folder, "later", "Added since.", "New.")
    prompt = skillbelt.load(source=folder, lock_file="skillbelt.lock").toolkit().system_prompt
    assert "refunds" in prompt and "later" not in prompt


def test_what_is_closed_says_so(skills: Skills) -> None:
    with skills, skills.toolkit() as toolkit:
        skill = toolkit.activate("refunds")
    with pytest.raises(ValueError, match="closed"):
        skills.toolkit()
    with pytest.raises(ValueError, match="closed"):
        toolkit.snapshot()
    assert skill.resources == ["exceptions.md", "label.png"]
    assert skill.read_bytes("label.png") == PNG and skill.frontmatter["name"] == "refunds"


def test_hooks_watch_and_refuse_and_may_call_back(skills: Skills) -> None:
    events: list[Event] = []

    def allow(skill: skillbelt.Skill, _: str) -> bool | str:
        return skills.toolkit().search("order")[0]["name"] == skill.name or "ask a person"

    toolkit = skills.with_options(allow=allow, observe=events.append).toolkit()
    assert "ask a person" in toolkit.call(LOAD, {"name": "shipping"}).text
    toolkit.call(READ, {"skill": "refunds", "path": "exceptions.md"})
    [(skill, trigger, path, tokens)] = events
    assert (skill.name, trigger, path) == ("refunds", "read", "exceptions.md") and tokens > 0


@pytest.mark.parametrize(
    ("allow", "error"), [(lambda *_: 1 / 0, ZeroDivisionError), (lambda *_: None, TypeError)]
)
def test_a_broken_hook_raises_and_delivers_nothing(skills: Skills, allow: Any, error: Any) -> None:
    events: list[Event] = []
    with pytest.raises(error):
        skills.with_options(allow=allow, observe=events.append).toolkit().invoke("refunds")
    assert not events and "30 days" in skills.toolkit().invoke("refunds")


def test_warnings_and_events_are_logged(folder: Path, caplog: pytest.LogCaptureFixture) -> None:
    (folder / "broken").mkdir()
    (folder / "broken" / "SKILL.md").write_bytes(b"---\nname: [\n")
    skills = skillbelt.load(source=folder)
    skills.toolkit().invoke("refunds")
    skills.toolkit()
    [skipped] = caplog.records
    assert skipped.levelname == "WARNING" and "broken" in skipped.message

    with caplog.at_level(logging.INFO, "skillbelt"):
        skills.toolkit().invoke("refunds")
    assert vars(caplog.records[-1])["skillbelt"]["skill"] == "refunds"


def test_an_observer_that_raises_is_logged_and_loses_no_note(
    folder: Path, caplog: pytest.LogCaptureFixture
) -> None:
    config = {"agents": {"a": {"skills": {"eager": "auto"}}}}
    skills = skillbelt.load(config, agent="a", source=folder).with_options(observe=lambda _: 1 / 0)
    assert "30 days" in skills.toolkit().note("Refund the order that my customer returns.")
    assert "ZeroDivisionError" in caplog.text
