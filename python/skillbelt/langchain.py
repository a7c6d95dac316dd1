"""Skills for LangChain: `create_agent(model, middleware=[SkillsMiddleware(skills)])`."""

from base64 import b64encode
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NotRequired, TypeVar

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import (
    ExtendedModelResponse,
    PrivateStateAttr,
    ToolCallRequest,
)
from langchain_core.messages import BaseMessage, SystemMessage, ToolMessage
from langchain_core.tools import StructuredTool, ToolException
from langgraph.channels.untracked_value import UntrackedValue
from langgraph.types import Command

from . import History, Skills, Toolkit, ToolResult, ToolSpec
from ._adapters import Answerer, answerer_for, atoolkit_of, check_names, toolkit_of

_Message = TypeVar("_Message", bound=BaseMessage)
_Answer = ToolMessage | Command[Any]


class _Step(str):
    """The run's toolkit, and what answers the calls of its latest model request.

    Streams show even private state, so it is a plain string to whoever copies or serialises that.
    """

    __slots__ = ("answerer", "takes_media", "toolkit")

    def __new__(cls, *_: object) -> "_Step":  # noqa: PYI034
        return super().__new__(cls, "running")

    def __init__(self, toolkit: Toolkit, answerer: Answerer, takes_media: bool = False) -> None:
        self.toolkit, self.answerer, self.takes_media = toolkit, answerer, takes_media

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)

    def tools(self) -> dict[str, StructuredTool]:
        return {spec["name"]: _tool(spec, self) for spec in self.toolkit.tools}


class _State(AgentState[Any]):
    skillbelt: NotRequired[Annotated[str, UntrackedValue, PrivateStateAttr]]


class SkillsMiddleware(AgentMiddleware[_State, Any, Any]):
    """With `Skills`, each run is on that moment's skills. With a `Toolkit`, all are on its own.

    List it after any middleware that edits messages, so that it reads what the model gets.
    """

    state_schema = _State

    def __init__(self, skills: Skills | Toolkit) -> None:
        self.skills = skills

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        toolkit = self._step(request.state).toolkit
        history = toolkit.history(map(_said, request.messages))
        request, update = _with_skills(request, toolkit, history)
        return ExtendedModelResponse(handler(request), update)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        toolkit = (await self._astep(request.state)).toolkit
        history = await toolkit.ahistory(map(_said, request.messages))
        request, update = _with_skills(request, toolkit, history)
        return ExtendedModelResponse(await handler(request), update)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Answer]
    ) -> _Answer:
        return handler(_routed(request, self._step(request.state)))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Answer]]
    ) -> _Answer:
        return await handler(_routed(request, await self._astep(request.state)))

    def _step(self, state: Any) -> _Step:
        """A run has none when it begins, or when it resumes from a checkpoint."""
        if isinstance(step := state.get("skillbelt"), _Step):
            return step
        return _Step(toolkit := toolkit_of(self.skills), toolkit)

    async def _astep(self, state: Any) -> _Step:
        if isinstance(step := state.get("skillbelt"), _Step):
            return step
        return _Step(toolkit := await atoolkit_of(self.skills), toolkit)


def _said(message: BaseMessage) -> object:
    role = {"human": "user", "system": "system"}.get(message.type, "other")
    return {"role": getattr(message, "role", role), "content": message.text}


def _with_skills(
    request: ModelRequest[Any], toolkit: Toolkit, history: History
) -> tuple[ModelRequest[Any], Command[Any]]:
    """The request to send, and the update that keeps this step for its tool calls."""
    system, messages = request.system_message, list(request.messages)
    if prompt := toolkit.system_prompt:
        system = _appended(system, prompt) if system else SystemMessage(prompt)
    for at, note in history.notes.items():
        messages[at] = _appended(messages[at], note)
    settings = {**vars(request.model), **request.model_settings}
    # Chat Completions takes only text in a tool's result.
    is_chat = "use_responses_api" in settings and not settings["use_responses_api"]
    step = _Step(toolkit, answerer_for(toolkit, history, settings), not is_chat)
    check_names(toolkit, (getattr(tool, "name", None) for tool in request.tools))
    tools = [*request.tools, *step.tools().values()]
    request = request.override(system_message=system, messages=messages, tools=tools)
    return request, Command(update={"skillbelt": step})


def _appended(message: _Message, text: str) -> _Message:
    said = message.content
    block = {"type": "text", "text": text}
    content = f"{said}\n\n{text}" if isinstance(said, str) else [*said, block]
    return message.model_copy(update={"content": content})


def _routed(request: ToolCallRequest, step: _Step) -> ToolCallRequest:
    if request.tool is None and (tool := step.tools().get(request.tool_call["name"])):
        return request.override(tool=tool)
    return request


def _tool(spec: ToolSpec, step: _Step) -> StructuredTool:
    def call(**arguments: object) -> object:
        return _content(step.answerer.call(spec["name"], arguments), step.takes_media)

    async def acall(**arguments: object) -> object:
        return _content(await step.answerer.acall(spec["name"], arguments), step.takes_media)

    return StructuredTool(
        name=spec["name"],
        description=spec["description"],
        args_schema=spec["parameters"],
        func=call,
        coroutine=acall,
        handle_tool_error=True,
    )


def _content(result: ToolResult, takes_media: bool) -> object:
    if result.is_error:
        raise ToolException(result.text)
    if result.media is None or not takes_media:
        return result.text
    media_type, data = result.media
    kind = "image" if media_type.startswith("image/") else "file"
    block = {"type": kind, "mime_type": media_type, "base64": b64encode(data).decode()}
    return [{"type": "text", "text": result.text}, block]
