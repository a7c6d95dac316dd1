"""Runs `skillbelt mcp` in Claude Code and Codex, and checks what reaches a stand-in for the model.

Arguments: the program, and the node_modules folder with both hosts. It runs only in a network
namespace that has nothing but loopback.
"""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Host = Callable[[str, Path, list[str]], tuple[list[str], dict[str, str]]]

PROGRAM, MODULES = sys.argv[1:]
LOAD = "mcp__skills__load_skill_reference"
SKILLS, EAGER_LINES, LONG_LINES = 30, 100, 1200
PROSE = 'Check the "total" against the ledger before you answer.'


def write_skills(folder: Path) -> None:
    skills = {f"topic-{n:02}": (f"ABOUT-{n:02}. {PROSE} {PROSE}", "Go on.") for n in range(SKILLS)}
    skills["tone"] = ("Tone.", "\n".join(f"EAGER-{n:04} {PROSE}" for n in range(EAGER_LINES)))
    skills["long"] = ("Long.", "\n".join(f"LONG-{n:04} {PROSE}" for n in range(LONG_LINES)))
    for name, (description, body) in skills.items():
        (folder / name).mkdir(parents=True)
        text = f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"
        (folder / name / "SKILL.md").write_text(text, encoding="utf-8")


def anthropic(turn: int, arguments: Json | None) -> Iterator[Json]:
    block: Json = {"type": "text", "text": ""}
    delta, stop = {"type": "text_delta", "text": "Done."}, "end_turn"
    if arguments is not None:
        block = {"type": "tool_use", "id": f"toolu_{turn}", "name": LOAD, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        stop = "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{turn}", "role": "assistant", "model": "stand-in", "content": []}
    yield {"type": "message_start", "message": {**message, "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def responses(turn: int, arguments: Json | None) -> Iterator[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": []}
    if arguments is not None:
        script = f"text(await tools.{LOAD}({json.dumps(arguments)}))"
        item = {"type": "custom_tool_call", "call_id": f"c{turn}", "name": "exec", "input": script}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{turn}"}}


class Model(HTTPServer):
    """Makes the calls that it is given, and any call for a next page that a result asks for."""

    def __init__(self, calls: list[Json]) -> None:
        super().__init__(("127.0.0.1", 0), Answer)
        self.calls = calls
        self.requests: list[str] = []
        self.followed: set[str] = set()

    def next_call(self, request: str) -> Json | None:
        self.requests.append(request)
        for asked in re.findall(r"again with (\{.*?\})", request.replace("\\", "")):
            if asked not in self.followed:
                self.followed.add(asked)
                return dict(json.loads(asked))
        return self.calls.pop(0) if self.calls else None


class Answer(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["content-length"])).decode()
        self.send_response(200)
        if "count_tokens" in self.path:
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"input_tokens": len(request) // 3}).encode())
            return
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        speak = responses if self.path.endswith("/responses") else anthropic
        for event in speak(len(self.server.requests), self.server.next_call(request)):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


def claude_code(url: str, _: Path, arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    [program] = Path(MODULES).glob("@anthropic-ai/claude-code-*/claude")
    config = json.dumps({"mcpServers": {"skills": {"command": PROGRAM, "args": arguments}}})
    return [str(program), "-p", "Hi", "--allowedTools", "mcp__skills", "--mcp-config", config], {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "none",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "ENABLE_TOOL_SEARCH": "true",
    }


def codex(settings: str) -> Host:
    def start(url: str, home: Path, arguments: list[str]) -> tuple[list[str], dict[str, str]]:
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(f"""
            model_provider = "local"
            model_providers.local = {{ name = "local", base_url = "{url}/v1" }}
            [mcp_servers.skills]
            command = {json.dumps(PROGRAM)}
            args = {json.dumps(arguments)}
            required = true
            {settings}
        """)
        return [f"{MODULES}/.bin/codex", "exec", "--skip-git-repo-check", "Hi"], {}

    return start


def held(request: str) -> dict[str, int]:
    patterns = {
        "names": r"topic-\d\d",
        "descriptions": r"ABOUT-\d\d",
        "eager": r"EAGER-\d{4}",
        "long": r"LONG-\d{4}",
    }
    return {part: len(set(re.findall(pattern, request))) for part, pattern in patterns.items()}


def converse(name: str, host: Host, calls: list[Json]) -> tuple[dict[str, int], dict[str, int]]:
    """What the first request and the last held."""
    with tempfile.TemporaryDirectory() as folder, Model([*calls, {"name": "long"}]) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        home = Path(folder)
        write_skills(home / "catalog")
        arguments = ["mcp", "--source", f"{home}/catalog", "--eager", "tone", "--budget", "8000"]
        command, variables = host(f"http://127.0.0.1:{model.server_port}", home, arguments)
        variables |= {"HOME": folder, "PATH": os.environ["PATH"]}
        ran = subprocess.run(
            command,
            env=variables,
            cwd=home,
            input=b"",
            capture_output=True,
            timeout=300,
            check=False,
        )
        model.shutdown()
    assert ran.returncode == 0, ran.stderr.decode()
    first, last = held(model.requests[0]), held(model.requests[-1])
    print(f"{name}: first {first}, last of {len(model.requests)} {last}")
    return first, last


assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this under `unshare --net`"
block = {"names": SKILLS, "descriptions": SKILLS, "eager": EAGER_LINES, "long": 0}
everything = block | {"long": LONG_LINES}

in_claude_code = converse("Claude Code", claude_code, [])
undeferred = converse("Codex, not deferring", codex('omit_tools_from = ["deferred"]'), [])
opening, closing = converse("Codex", codex(""), [{}])
assert in_claude_code == undeferred == (block, everything)
assert opening["names"] > 0
assert closing == everything
