"""The two prompt middlewares: what they find in a folder, and what they add to a request."""

from typing import Any

from deepagents.backends import FilesystemBackend
from deepagents.middleware import FilesystemMiddleware, SkillsMiddleware
from deepagents.middleware.skills import _list_skills
from langchain.agents.middleware import ModelRequest
from langchain_core.language_models import FakeListChatModel
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic_ai import Agent, ModelMessage, ModelResponse, TextPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai_skills import SkillsCapability

Request = tuple[str, list[Any]]


async def count(library: str, folder: str) -> int:
    if library == "deepagents":
        return len(_list_skills(FilesystemBackend(folder, virtual_mode=True), "/"))
    # It reads the descriptions only when a run starts.
    prompt, _ = await pydantic_request(folder)
    return prompt.count("\n- ")


async def request(library: str, folder: str) -> Request:
    """The system prompt, and only the tools that loading a skill and reading its files need."""
    return deep_request(folder) if library == "deepagents" else await pydantic_request(folder)


def deep_request(folder: str) -> Request:
    backend = FilesystemBackend(folder, virtual_mode=True)
    state: Any = {"messages": [], "skills_metadata": _list_skills(backend, "/")}
    empty: ModelRequest[None] = ModelRequest(
        model=FakeListChatModel(responses=[]), messages=[], state=state
    )
    prompt = SkillsMiddleware(backend=backend, sources=["/"]).modify_request(empty).system_prompt
    tools = FilesystemMiddleware(backend=backend).tools
    return prompt or "", [convert_to_openai_tool(t) for t in tools if t.name == "read_file"]


async def pydantic_request(folder: str) -> Request:
    seen: list[AgentInfo] = []

    def model(_: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        seen.append(info)
        return ModelResponse([TextPart("Done.")])

    skills: SkillsCapability[Any] = SkillsCapability(folder, scripts=False)
    await Agent(FunctionModel(model), capabilities=[skills]).run("Hello.")
    functions = [
        {"name": t.name, "description": t.description, "parameters": t.parameters_json_schema}
        for t in seen[0].function_tools
    ]
    return seen[0].instructions or "", [{"type": "function", "function": f} for f in functions]
