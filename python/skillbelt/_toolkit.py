"""One conversation's skills, for a loop of your own. Each method that may wait has an `a` twin."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any, cast

from . import _native
from ._native import Skill
from ._tasks import finish
from ._types import Api, Diagnostic, Hit, Media, Plan, ToolResult, ToolSpec

Arguments = Mapping[str, object] | str


class Toolkit:
    """What an agent offers one conversation, from `Skills.toolkit`.

    The prompt, the tools and each skill's version are fixed for as long as it is open.
    """

    __slots__ = ("_native",)

    def __init__(self, native: _native.Toolkit) -> None:
        self._native = native

    @property
    def system_prompt(self) -> str:
        """The text to add to the system prompt. It is empty if the model has no skills."""
        return self._native.system_prompt()

    @property
    def prompt_blocks(self) -> list[str]:
        """The same text as blocks, none empty. The first is the one to mark for prompt caching."""
        return [block for block in self._native.prompt_blocks() if block]

    @property
    def tools(self) -> list[ToolSpec]:
        """The tools to offer. One that would have nothing to give is left out."""
        return cast("list[ToolSpec]", json.loads(self._native.tools(None)))

    def tool_definitions(self, api: Api) -> list[Any]:
        """The tools, as entries for the `tools` of a request to `api`."""
        return cast("list[Any]", json.loads(self._native.tools(api)))

    def handles(self, tool: str) -> bool:
        """Whether a call of `tool` is for `call` to answer, and not for you."""
        return self._native.handles(tool)

    @property
    def warnings(self) -> list[Diagnostic]:
        """Whatever was skipped, shadowed, demoted or shortened."""
        return cast("list[Diagnostic]", json.loads(self._native.warnings()))

    def call(self, tool: str, arguments: Arguments) -> ToolResult:
        """Answers the model's call. A wrong name, path or argument is a result with `is_error`."""
        return _result(*self._native.call(tool, _encode(arguments)).wait())

    async def acall(self, tool: str, arguments: Arguments) -> ToolResult:
        """`call`, for asyncio."""
        return _result(*await finish(self._native.call(tool, _encode(arguments))))

    def note(self, message: str) -> str:
        """What to append to the user's next `message`, or "". Ask once for each, in order."""
        return self._native.note(message).wait()

    async def anote(self, message: str) -> str:
        """`note`, for asyncio."""
        return await finish(self._native.note(message))

    def history(self, messages: Iterable[object]) -> History:
        """Reads the messages that the model is about to get, in OpenAI's or Anthropic's shape."""
        return History(self._native.history(_encode(list(messages))).wait())

    async def ahistory(self, messages: Iterable[object]) -> History:
        """`history`, for asyncio."""
        return History(await finish(self._native.history(_encode(list(messages)))))

    def invoke(self, name: str) -> str:
        """A skill's instructions, to append for a user's `/name`. Hidden skills work too."""
        return self._native.invoke(name).wait()

    async def ainvoke(self, name: str) -> str:
        """`invoke`, for asyncio."""
        return await finish(self._native.invoke(name))

    def activate(self, name: str) -> Skill:
        """A skill for you to read. The model isn't given it."""
        return self._native.activate(name).wait()

    async def aactivate(self, name: str) -> Skill:
        """`activate`, for asyncio."""
        return await finish(self._native.activate(name))

    def search(self, query: str, limit: int = 10) -> list[Hit]:
        """The best matches among the skills that the model may load, the best first."""
        return cast("list[Hit]", json.loads(self._native.search(query, limit).wait()))

    async def asearch(self, query: str, limit: int = 10) -> list[Hit]:
        """`search`, for asyncio."""
        return cast("list[Hit]", json.loads(await finish(self._native.search(query, limit))))

    def plan(self, *messages: str) -> Plan:
        """Each skill's delivery, cost and reason, and the note that each message would get."""
        return cast("Plan", json.loads(self._native.plan(messages).wait()))

    async def aplan(self, *messages: str) -> Plan:
        """`plan`, for asyncio."""
        return cast("Plan", json.loads(await finish(self._native.plan(messages))))

    def snapshot(self) -> str:
        """This conversation as JSON, for `Skills.toolkit(resume=...)` in any process."""
        return self._native.snapshot().wait()

    async def asnapshot(self) -> str:
        """`snapshot`, for asyncio."""
        return await finish(self._native.snapshot())

    def close(self) -> None:
        """Releases its skills in the cache now, and not when it is collected. It never waits."""
        self._native.close()

    def __enter__(self) -> Toolkit:  # noqa: PYI034
        return self

    def __exit__(self, *_: object) -> None:
        self._native.close()

    async def __aenter__(self) -> Toolkit:  # noqa: PYI034
        return self

    async def __aexit__(self, *_: object) -> None:
        self._native.close()


class History:
    """The messages of one model request, from `Toolkit.history`."""

    __slots__ = ("_native",)

    def __init__(self, native: _native.History) -> None:
        self._native = native

    @property
    def notes(self) -> dict[int, str]:
        """What to append to the user's messages, by position. The same ones get the same notes."""
        return dict(self._native.notes())

    def call(self, tool: str, arguments: Arguments) -> ToolResult:
        """As `Toolkit.call`, but a skill that these messages hold whole isn't sent again."""
        return _result(*self._native.call(tool, _encode(arguments)).wait())

    async def acall(self, tool: str, arguments: Arguments) -> ToolResult:
        """`call`, for asyncio."""
        return _result(*await finish(self._native.call(tool, _encode(arguments))))


def _encode(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=_plain)


def _plain(value: Any) -> object:
    """A history holds the SDKs' own models, wherever a reply was appended to it."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    raise TypeError(f"a {type(value).__name__} can't be sent as JSON")


def _result(text: str, is_error: bool, media: tuple[str, bytes] | None) -> ToolResult:
    return ToolResult(text, is_error, Media(*media) if media else None)
