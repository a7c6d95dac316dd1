"""Each way to give an agent skills, at its defaults, on the same folder and the same model."""

from collections.abc import Awaitable, Callable
from typing import Any

import deepagents.middleware as deep
import httpx2
import pydantic_ai_skills
import skillbelt
from deepagents.backends import FilesystemBackend
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic import SecretStr
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from skillbelt.langchain import SkillsMiddleware
from skillbelt.pydantic_ai import SkillsCapability

from model import ScriptedModel

# Takes a history and the next message, and gives the history with the answer.
Harness = Callable[[list[Any], str], Awaitable[list[Any]]]

URL = "http://127.0.0.1/v1"


def harnesses(folder: str, model: ScriptedModel) -> dict[str, Harness]:
    http = httpx2.AsyncClient(transport=httpx2.MockTransport(model.respond), trust_env=False)
    skills = skillbelt.load(source=folder)
    config = {"agents": {"auto": {"skills": {"eager": "auto"}}}}
    auto = skillbelt.load(config=config, agent="auto", source=folder)
    # Its skills need its file tools. The rest of a deep agent's prompt is left out, in its favour.
    files = FilesystemBackend(folder, virtual_mode=True)
    theirs = [
        deep.SkillsMiddleware(backend=files, sources=["/"]),
        deep.FilesystemMiddleware(backend=files),
    ]
    return {
        "deepagents": langchain(theirs, http),
        "pydantic-ai-skills": pydantic(pydantic_ai_skills.SkillsCapability(folder), http),
        "skillbelt, LangChain": langchain([SkillsMiddleware(skills)], http),
        "skillbelt, pydantic-ai": pydantic(SkillsCapability(skills), http),
        "skillbelt, eager: auto": pydantic(SkillsCapability(auto), http),
    }


def langchain(middleware: list[Any], http: httpx2.AsyncClient) -> Harness:
    model = ChatOpenAI(model="m", api_key=SecretStr("-"), base_url=URL, http_async_client=http)
    agent: Any = create_agent(model, middleware=middleware)

    async def ask(history: list[Any], message: str) -> list[Any]:
        return list((await agent.ainvoke({"messages": [*history, message]}))["messages"])

    return ask


def pydantic(capability: Any, http: httpx2.AsyncClient) -> Harness:
    provider = OpenAIProvider(base_url=URL, api_key="-", http_client=http)
    agent = Agent(OpenAIChatModel("m", provider=provider), capabilities=[capability])

    async def ask(history: list[Any], message: str) -> list[Any]:
        return (await agent.run(message, message_history=history)).all_messages()

    return ask
