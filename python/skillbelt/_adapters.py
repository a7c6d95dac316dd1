"""What the adapters share."""

from collections.abc import Iterable, Mapping

from ._skills import Skills
from ._toolkit import History, Toolkit
from ._types import SkillbeltError

Answerer = Toolkit | History


def toolkit_of(skills: Skills | Toolkit) -> Toolkit:
    return skills if isinstance(skills, Toolkit) else skills.toolkit()


async def atoolkit_of(skills: Skills | Toolkit) -> Toolkit:
    return skills if isinstance(skills, Toolkit) else await skills.atoolkit()


def check_names(toolkit: Toolkit, theirs: Iterable[object]) -> None:
    """A framework would drop one of two tools with a name, or offer both."""
    if taken := {spec["name"] for spec in toolkit.tools}.intersection(theirs):
        message = f"you have a tool `{min(taken)}` too; rename ours under `tool_names`"
        raise SkillbeltError(message, "configuration_invalid")


def answerer_for(toolkit: Toolkit, history: History, settings: Mapping[str, object]) -> Answerer:
    """Where the provider may drop turns unseen, the history is no proof that a skill is loaded.

    The frameworks name these settings as the providers do, some with a prefix.
    """
    may_forget = any(
        (key.endswith("context_management") and value)
        or (key.endswith("truncation") and value == "auto")
        for key, value in settings.items()
    )
    return toolkit if may_forget else history
