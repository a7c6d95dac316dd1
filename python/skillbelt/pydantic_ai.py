"""Skills for pydantic-ai: `Agent(model, capabilities=[SkillsCapability(skills)])`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import (
    BinaryContent,
    FunctionToolset,
    ModelMessage,
    ModelRequest,
    RunContext,
    TextContent,
    Tool,
    UserPromptPart,
)
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ModelRequestPart, ModelResponsePart
from pydantic_ai.models import ModelRequestContext

from . import Skills, Toolkit, ToolSpec
from ._adapters import Answerer, answerer_for, atoolkit_of


@dataclass
class SkillsCapability(AbstractCapability[Any]):
    """With `Skills`, each run is on that moment's skills. With a `Toolkit`, all are on its own."""

    skills: Skills | Toolkit

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    async def for_run(self, ctx: RunContext[Any]) -> AbstractCapability[Any]:
        toolkit = await atoolkit_of(self.skills)
        return _Run(toolkit, [toolkit])


@dataclass
class _Run(AbstractCapability[Any]):
    toolkit: Toolkit
    # pydantic-ai may copy a capability, and the tools must see what the copy has read.
    latest: list[Answerer]

    def get_instructions(self) -> str | None:
        return self.toolkit.system_prompt or None

    def get_toolset(self) -> FunctionToolset[Any]:
        return FunctionToolset([self._tool(spec) for spec in self.toolkit.tools], id="skillbelt")

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        parts = [part for message in request_context.messages for part in message.parts]
        history = await self.toolkit.ahistory(map(_said, parts))
        settings = {
            **(request_context.model.settings or {}),
            **(request_context.model_settings or {}),
        }
        self.latest[0] = answerer_for(self.toolkit, history, settings)
        notes = {id(parts[at]): note for at, note in history.notes.items()}
        request_context.messages = [_noted(message, notes) for message in request_context.messages]
        return request_context

    def _tool(self, spec: ToolSpec) -> Tool[Any]:
        async def call(**arguments: object) -> object:
            text, is_error, media = await self.latest[0].acall(spec["name"], arguments)
            if is_error:
                # Unlike `ModelRetry`, this doesn't count towards a limit that ends the run.
                raise ToolFailed(text)
            return [text, BinaryContent(media.data, media_type=media.media_type)] if media else text

        return Tool.from_schema(call, spec["name"], spec["description"], spec["parameters"])


def _said(part: ModelRequestPart | ModelResponsePart) -> object:
    content = getattr(part, "content", "")
    items = content if isinstance(content, list | tuple) else [content]
    texts = (item.content if isinstance(item, TextContent) else item for item in items)
    role = {"user-prompt": "user", "system-prompt": "system"}.get(part.part_kind, "other")
    return {"role": role, "content": [{"text": text} for text in texts if isinstance(text, str)]}


def _noted(message: ModelMessage, notes: dict[int, str]) -> ModelMessage:
    """The run's own history stays as it is."""

    def noted(part: ModelRequestPart) -> ModelRequestPart:
        if not isinstance(part, UserPromptPart) or id(part) not in notes:
            return part
        said, note = part.content, notes[id(part)]
        return replace(
            part, content=f"{said}\n\n{note}" if isinstance(said, str) else [*said, note]
        )

    if isinstance(message, ModelRequest) and any(id(part) in notes for part in message.parts):
        return replace(message, parts=[noted(part) for part in message.parts])
    return message
