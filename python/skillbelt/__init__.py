"""Agent Skills for any LLM agent loop.

    skills = skillbelt.load(source="./skills")
    client = skills.wrap(Anthropic())

`Skills.toolkit` is for a loop of your own. The adapters are `skillbelt.pydantic_ai`,
`skillbelt.langchain` and `skillbelt.openai_agents`.
"""

from . import _native
from ._native import Skill
from ._skills import Skills, load
from ._toolkit import History, Toolkit
from ._types import (
    Api,
    Decision,
    Diagnostic,
    Event,
    Hit,
    Media,
    Plan,
    PlannedNote,
    SkillbeltError,
    ToolResult,
    ToolSpec,
    Trigger,
)

__version__ = _native.VERSION
__all__ = [
    "Api",
    "Decision",
    "Diagnostic",
    "Event",
    "History",
    "Hit",
    "Media",
    "Plan",
    "PlannedNote",
    "Skill",
    "SkillbeltError",
    "Skills",
    "ToolResult",
    "ToolSpec",
    "Toolkit",
    "Trigger",
    "load",
]
