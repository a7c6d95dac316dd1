"""Skills for the OpenAI Agents SDK: `SkillsAgent(name="Support", skills=skills)`."""

from __future__ import annotations

from base64 import b64encode
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    FunctionToolResult,
    RunContextWrapper,
    Tool,
    ToolOutputFileContent,
    ToolOutputImage,
    ToolOutputText,
    ToolsToFinalOutputResult,
)

from . import Skills, Toolkit, ToolSpec
from ._adapters import Answerer, answerer_for, atoolkit_of, check_names

_Context = TypeVar("_Context")


@dataclass
class SkillsAgent(Agent[_Context]):
    """With `Skills`, each run is on that moment's skills. With a `Toolkit`, all are on its own."""

    skills: Skills | Toolkit = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()  # type: ignore[no-untyped-call]
        self._runs: WeakKeyDictionary[RunContextWrapper[Any], _Run] = WeakKeyDictionary()

    async def get_system_prompt(self, run_context: RunContextWrapper[_Context]) -> str | None:
        theirs, run = await super().get_system_prompt(run_context), await self._run(run_context)
        return "\n\n".join(filter(None, [theirs, run.toolkit.system_prompt])) or None

    async def get_all_tools(self, run_context: RunContextWrapper[_Context]) -> list[Tool]:
        # Every turn begins here, so hooks that were assigned after the agent was made are kept too.
        if not isinstance(self.hooks, _Notes):
            self.hooks = _Notes(self.hooks or AgentHooks())
        if self.tool_use_behavior == "stop_on_first_tool":
            self.tool_use_behavior = self._stop_on_their_tool
        run, theirs = await self._run(run_context), await super().get_all_tools(run_context)
        check_names(run.toolkit, (tool.name for tool in theirs))
        return [*theirs, *map(run.tool, run.toolkit.tools)]

    async def _stop_on_their_tool(
        self, context: RunContextWrapper[Any], results: list[FunctionToolResult]
    ) -> ToolsToFinalOutputResult:
        toolkit = (await self._run(context)).toolkit
        outputs = [it.output for it in results if not toolkit.handles(it.tool.name)]
        return ToolsToFinalOutputResult(bool(outputs), outputs[0] if outputs else None)

    async def _run(self, context: RunContextWrapper[Any]) -> _Run:
        if context not in self._runs:
            toolkit = await atoolkit_of(self.skills)
            self._runs[context] = _Run(toolkit, toolkit)
        return self._runs[context]


@dataclass
class _Run:
    toolkit: Toolkit
    answerer: Answerer

    def tool(self, spec: ToolSpec) -> FunctionTool:
        async def call(_: object, arguments: str) -> object:
            text, _, media = await self.answerer.acall(spec["name"], arguments)
            if media is None:
                return text
            url = f"data:{media.media_type};base64,{b64encode(media.data).decode()}"
            if media.media_type.startswith("image/"):
                return [ToolOutputText(text=text), ToolOutputImage(image_url=url)]
            file = ToolOutputFileContent(file_data=url, filename="resource.pdf")
            return [ToolOutputText(text=text), file]

        name, description, schema = spec["name"], spec["description"], spec["parameters"]
        return FunctionTool(name, description, schema, call, strict_json_schema=False)


class _Notes(AgentHooks[Any]):
    """The agent's own hooks, after the notes have been added to the model's input.

    `call_model_input_filter` could add them, but each run would have to be given it.
    """

    def __init__(self, theirs: AgentHooks[Any]) -> None:
        self._theirs = theirs
        for name in dir(theirs):
            if name.startswith("on_") and name != "on_llm_start":
                setattr(self, name, getattr(theirs, name))

    def __getattr__(self, name: str) -> object:
        """So that whatever their hooks gather can still be read from `agent.hooks`."""
        return getattr(object.__getattribute__(self, "_theirs"), name)

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[Any],
    ) -> None:
        if isinstance(agent, SkillsAgent):
            run = await agent._run(context)
            history = await run.toolkit.ahistory(input_items)
            run.answerer = answerer_for(run.toolkit, history, vars(agent.model_settings))
            for at, note in history.notes.items():
                said, block = input_items[at]["content"], {"type": "input_text", "text": note}
                content = f"{said}\n\n{note}" if isinstance(said, str) else [*said, block]
                input_items[at] = {**input_items[at], "content": content}
        await self._theirs.on_llm_start(context, agent, system_prompt, input_items)
