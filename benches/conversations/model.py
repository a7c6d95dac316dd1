"""The one scripted model that serves every harness, as a Chat Completions server in the process.

It knows the right skill, loads it when it can see its name, and otherwise searches once. So it shows
what each harness sends, and nothing about a real model's choices.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

import httpx2

ANSWER = "Here is what I would do, step by step, and what to check afterwards. " * 8


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    # A line that no other skill has. A harness may number the lines of a body, or trim its ends.
    mark: str


@dataclass
class Turn:
    """One user message, and the requests that it took."""

    message: str
    skill: Skill
    requests: list[dict[str, Any]] = field(default_factory=list)
    tried: set[str] = field(default_factory=set)
    has_body: bool = False


class ScriptedModel:
    turn: Turn

    def respond(self, request: httpx2.Request) -> httpx2.Response:
        body = json.loads(request.content)
        self.turn.requests.append(body)
        message: dict[str, Any] = {"role": "assistant", "content": ANSWER}
        if call := self.decide(body):
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            id_ = f"call_{len(body['messages'])}"
            calls = [{"id": id_, "type": "function", "function": function}]
            message = {"role": "assistant", "content": None, "tool_calls": calls}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
        head = {"id": f"r{len(body['messages'])}", "object": "chat.completion", "created": 1}
        return httpx2.Response(200, json={**head, "model": body["model"], "choices": [choice]})

    def decide(self, body: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
        turn, name = self.turn, self.turn.skill.name
        seen = "\n".join(text(message) for message in body["messages"])
        turn.has_body = turn.skill.mark in seen
        if turn.has_body:
            return None
        calls: dict[str, dict[str, Any]] = {"search_skills": {"queries": [turn.message]}}
        if name in re.findall(r"[\w-]+", seen):
            calls = {
                "load_skill_reference": {"name": name},
                "load_capability": {"id": name},
                # The limit is the one that deepagents' prompt tells a model to pass.
                "read_file": {"file_path": f"/{name}/SKILL.md", "limit": 1000},
            }
        for tool in (tool["function"]["name"] for tool in body.get("tools", [])):
            if tool in calls and tool not in turn.tried:
                turn.tried.add(tool)
                return tool, calls[tool]
        return None


def text(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)
