"""The adapters, through each framework's own clients. Every run has a new agent."""

import asyncio
from base64 import b64encode
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

import agents
import pytest
from conftest import LOAD, PNG, QUESTIONS, READ, check_answers, script, weather, write_skill
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Command
from openai import AsyncOpenAI
from pydantic_ai import Agent
from skillbelt import SkillbeltError, Skills, Toolkit
from skillbelt import load as load_skills
from skillbelt.langchain import SkillsMiddleware
from skillbelt.openai_agents import SkillsAgent
from skillbelt.pydantic_ai import SkillsCapability
from standin import Seen, StandIn, Turn

# Takes the model, the skills, the history and a question, and gives the answer and the history.
Ask = Callable[[str, Skills | Toolkit, list[Any], str], tuple[str, list[Any]]]


def pydantic(name: str, skills: Any, history: list[Any], question: str) -> tuple[str, list[Any]]:
    capabilities = [SkillsCapability(skills)]
    agent = Agent(name, instructions="Sell.", tools=[weather], capabilities=capabilities)
    result = asyncio.run(agent.run(question, message_history=history))
    return result.output, result.all_messages()


def pydantic_stream(
    name: str, skills: Any, history: list[Any], question: str
) -> tuple[str, list[Any]]:
    async def run() -> tuple[str, list[Any]]:
        agent = Agent(name, tools=[weather], capabilities=[SkillsCapability(skills)])
        async with agent.run_stream([question], message_history=history) as result:
            return await result.get_output(), result.all_messages()

    return asyncio.run(run())


def langchain(name: str, skills: Any, history: list[Any], question: str) -> tuple[str, list[Any]]:
    agent: Any = create_agent(
        name, [weather], system_prompt="Sell.", middleware=[SkillsMiddleware(skills)]
    )
    state = agent.invoke({"messages": [*history, question]})
    assert set(state) == {"messages"}
    return state["messages"][-1].text, state["messages"]


def langchain_async(
    name: str, skills: Any, history: list[Any], question: str
) -> tuple[str, list[Any]]:
    agent = create_agent(name, [weather], middleware=[SkillsMiddleware(skills)])
    asked = {"role": "user", "content": [{"type": "text", "text": question}]}
    state = asyncio.run(agent.ainvoke({"messages": [*history, asked]}))
    return state["messages"][-1].text, state["messages"]


def agents_sdk(name: str, skills: Any, history: list[Any], question: str) -> tuple[str, list[Any]]:
    async def run() -> tuple[str, list[Any]]:
        api = agents.OpenAIChatCompletionsModel if "chat" in name else agents.OpenAIResponsesModel
        tools: list[agents.Tool] = [agents.function_tool(weather)]
        agent: Any = SkillsAgent(
            "Shop", model=api("gpt-4o", AsyncOpenAI()), tools=tools, skills=skills
        )
        items: list[Any] = [*history, {"role": "user", "content": question}]
        result: agents.RunResult | agents.RunResultStreaming
        if "stream" in name:
            result = agents.Runner.run_streamed(agent, items)
            assert [event async for event in result.stream_events()]
        else:
            result = await agents.Runner.run(agent.clone(instructions="Sell."), items)
        return result.final_output, result.to_input_list()

    return asyncio.run(run())


MAIN = [
    (pydantic, "anthropic:claude-opus-4-7"),
    (langchain, "anthropic:claude-opus-4-7"),
    (agents_sdk, "responses"),
]
OTHERS = [
    (pydantic, "openai-chat:gpt-4o"),
    (pydantic_stream, "openai-responses:gpt-5.5"),
    (langchain_async, "openai:gpt-4o"),
    (agents_sdk, "chat"),
    (agents_sdk, "responses, streamed"),
]


@pytest.mark.parametrize(("ask", "name"), MAIN + OTHERS)
def test_a_conversation_keeps_its_prefix_and_shows_its_skill_rounds(
    skills: Skills, model: StandIn, ask: Ask, name: str
) -> None:
    answers, history = list[str](), list[Any]()
    # The answers quote the notes, so they are kept out of what the framework is searched for.
    model.script = lambda seen: quiet(answers, script(seen))
    for question in QUESTIONS:
        _, history = ask(name, skills, history, question)
    check_answers(answers)
    assert LOAD in repr(history) and "<skill_note>" not in repr(history)


def quiet(answers: list[str], turn: Turn) -> Turn:
    answers.extend(filter(None, [turn.text]))
    return turn if turn.calls else Turn("Done.")


@pytest.mark.parametrize(("ask", "name"), MAIN)
def test_an_edit_reaches_neither_a_run_nor_a_resumed_toolkit(
    skills: Skills, folder: Path, model: StandIn, ask: Ask, name: str
) -> None:
    def editing(seen: Seen) -> Turn:
        write_skill(folder, f"later-{len(model.requests)}", "Added since.", "New.")
        return script(seen)

    model.script, toolkit = editing, skills.toolkit()
    _, history = ask(name, toolkit, [], QUESTIONS[0])
    ask(name, skills.toolkit(resume=toolkit.snapshot()), history, QUESTIONS[2])
    assert b"later-1" not in model.requests[-1].raw
    ask(name, skills, [], QUESTIONS[0])
    assert b"later-1" in model.requests[-1].raw


@pytest.mark.parametrize(("ask", "name"), MAIN)
def test_an_image_reaches_the_model(skills: Skills, model: StandIn, ask: Ask, name: str) -> None:
    read = Turn("", [(READ, {"skill": "refunds", "path": "label.png"})])
    model.script = lambda seen: Turn("A label.") if seen.round else read
    ask(name, skills, [], "What is on the label?")
    assert b64encode(PNG) in model.requests[-1].raw and b"image" in model.requests[-1].raw


def test_langchain_resumes_a_skill_call_from_a_checkpoint(skills: Skills, model: StandIn) -> None:
    middleware: list[Any] = [HumanInTheLoopMiddleware({LOAD: True}), SkillsMiddleware(skills)]
    agent: Any = create_agent("openai:gpt-4o", middleware=middleware, checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    assert "__interrupt__" in agent.invoke({"messages": [QUESTIONS[0]]}, thread)
    state = agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), thread)
    assert "30 days" in state["messages"][-1].text


def test_one_agent_serves_many_runs_and_keeps_its_hooks(skills: Skills, model: StandIn) -> None:
    tools: list[str] = []

    class Hooks(agents.AgentHooks[Any]):
        async def on_tool_start(self, context: Any, agent: Any, tool: agents.Tool) -> None:
            tools.append(tool.name)

    async def run() -> list[agents.RunResult]:
        api = agents.OpenAIResponsesModel("gpt-4o", AsyncOpenAI())
        agent = SkillsAgent("Shop", model=api, hooks=Hooks(), skills=skills)
        return await asyncio.gather(*(agents.Runner.run(agent, QUESTIONS[0]) for _ in range(5)))

    assert all("30 days" in result.final_output for result in asyncio.run(run()))
    assert tools == [LOAD] * 5


@pytest.mark.parametrize("keeper", ["session", "provider"])
def test_the_agents_sdk_may_keep_the_history_elsewhere(
    skills: Skills, model: StandIn, keeper: str
) -> None:
    async def run() -> None:
        api = agents.OpenAIResponsesModel("gpt-4o", AsyncOpenAI())
        agent, session = (
            SkillsAgent[None]("Shop", model=api, skills=skills),
            agents.SQLiteSession("1"),
        )
        last = None
        for question, entry in zip(QUESTIONS, ["Refund an order", "Track a parcel"]):
            chained = {"previous_response_id": last, "auto_previous_response_id": True}
            options: Any = chained if keeper == "provider" else {"session": session}
            result = await agents.Runner.run(agent, question, **options)
            assert result.final_output.count(entry) == 1 and "<skill_content" in result.final_output
            last = result.last_response_id
        stored: list[Any] = await session.get_items()
        assert all(item["content"] in QUESTIONS for item in stored if item.get("role") == "user")

    asyncio.run(run())


def test_a_skill_is_sent_again_if_the_provider_may_drop_it(skills: Skills, model: StandIn) -> None:
    load = Turn("", [(LOAD, {"name": "refunds"})])
    model.script = lambda seen: load if seen.round < 2 else Turn(seen.results[-1])

    settings: Any = {"openai_truncation": "auto"}
    capabilities = [SkillsCapability(skills)]
    first = Agent("openai-responses:gpt-5.5", model_settings=settings, capabilities=capabilities)
    assert "30 days" in asyncio.run(first.run("Hello.")).output

    chat = ChatOpenAI(model="gpt-4o", truncation="auto")
    second: Any = create_agent(chat, middleware=[SkillsMiddleware(skills)])
    assert "30 days" in second.invoke({"messages": ["Hello."]})["messages"][-1].text

    api = agents.OpenAIResponsesModel("gpt-4o", AsyncOpenAI())
    settings = agents.ModelSettings(truncation="auto")
    third = SkillsAgent[None]("Shop", model=api, model_settings=settings, skills=skills)
    assert "30 days" in asyncio.run(agents.Runner.run(third, "Hello.")).final_output


@pytest.mark.parametrize(("ask", "name"), MAIN[1:])
def test_a_tool_with_one_of_our_names_is_an_error(
    folder: Path, model: StandIn, ask: Ask, name: str
) -> None:
    config = {"agents": {"a": {"skills": {"tool_names": {READ: "weather"}}}}}
    with pytest.raises(SkillbeltError, match="tool_names"):
        ask(name, load_skills(config, agent="a", source=folder), [], QUESTIONS[0])


def test_langchains_streamed_state_can_be_copied_and_serialised(
    skills: Skills, model: StandIn
) -> None:
    agent: Any = create_agent("openai:gpt-4o", middleware=[SkillsMiddleware(skills)])
    chunks = list(agent.stream({"messages": [QUESTIONS[0]]}, stream_mode=["updates", "values"]))
    assert "30 days" in repr(deepcopy(chunks)) and JsonPlusSerializer().dumps_typed(chunks)


def test_langchain_sends_chat_completions_no_image_in_a_result(
    skills: Skills, model: StandIn
) -> None:
    read = Turn("", [(READ, {"skill": "refunds", "path": "label.png"})])
    model.script = lambda seen: Turn(seen.results[0]) if seen.round else read
    assert "image/png" in langchain("openai:gpt-4o", skills, [], "What is on the label?")[0]
    assert b64encode(PNG) not in model.requests[-1].raw


def test_the_agents_sdk_stops_on_the_first_tool_that_is_not_ours(
    skills: Skills, model: StandIn
) -> None:
    api = agents.OpenAIResponsesModel("gpt-4o", AsyncOpenAI())
    tools: list[agents.Tool] = [agents.function_tool(weather)]
    agent = SkillsAgent[None](
        "Shop", model=api, tools=tools, skills=skills, tool_use_behavior="stop_on_first_tool"
    )
    assert asyncio.run(agents.Runner.run(agent, QUESTIONS[0])).final_output == "Rain in Oslo."
