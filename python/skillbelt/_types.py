"""The exception and the plain values. The typed dicts are what the command's `--json` prints."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

if TYPE_CHECKING:
    from ._native import Skill

Api = Literal["anthropic", "openai-responses", "openai-chat", "gemini", "bedrock-converse"]
Trigger = Literal["eager", "auto", "load", "read", "invoke", "restore", "update"]


class SkillbeltError(Exception):
    """What failed, where, and what to do about it."""

    code: str
    """The kind of failure, such as `skill_not_found`. It is stable across releases."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message, code)
        self.code = code

    def __reduce__(self) -> tuple[type[SkillbeltError], tuple[object, ...]]:
        """`wrap` raises a subclass that has no importable name."""
        return SkillbeltError, self.args

    def __str__(self) -> str:
        return f"{self.args[0]} [{self.code}]"


class Media(NamedTuple):
    """An image or a PDF from a skill."""

    media_type: str
    data: bytes


class ToolResult(NamedTuple):
    """The answer to a call of a skill tool. A failure is worded for the model to recover from."""

    text: str
    is_error: bool
    media: Media | None


class Event(NamedTuple):
    """A skill's instructions, or a page of the file at `path`, on their way to the model."""

    skill: Skill
    trigger: Trigger
    path: str | None
    tokens: int


class ToolSpec(TypedDict):
    """A tool, in no provider's shape."""

    name: str
    description: str
    parameters: dict[str, Any]


class Hit(TypedDict):
    """A match. `score` is relative to the best one; `confidence` compares between queries."""

    name: str
    description: str
    score: float
    confidence: float


class Diagnostic(TypedDict):
    """Something that was skipped (`error`), or that works though not quite as written."""

    severity: Literal["warning", "error"]
    code: str
    message: str
    file: str | None
    line: int | None


class _Demotion(TypedDict, total=False):
    needs_budget: int


class Decision(_Demotion):
    """How one skill is delivered, and why. An eager one that didn't fit has `needs_budget`."""

    name: str
    delivery: Literal["eager", "lazy", "name-only", "search-only", "hidden"]
    tokens: int
    reason: str


class PlannedNote(TypedDict):
    """What one user message would get."""

    text: str
    tokens: int


class Plan(TypedDict):
    """What the model gets, what that costs, and why."""

    tokens: int
    budget: int | None
    limit: int | None
    margin: int
    tokenizer: str
    prompt: str
    turns: list[PlannedNote]
    tools: list[ToolSpec]
    skills: list[Decision]
    warnings: list[Diagnostic]
