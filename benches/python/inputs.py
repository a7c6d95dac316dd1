"""The skills of `benches/common/inputs.rs`, and two servers on loopback, each in a process."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice
from pathlib import Path

import skillbelt
from skillbelt import Skill

USAGE = {"input_tokens": 1, "output_tokens": 1}
ANSWERS = {
    "/v1/messages": {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-5",
        "content": [{"type": "text", "text": "Done."}],
        "stop_reason": "end_turn",
        "usage": USAGE,
    },
    "/v1/chat/completions": {
        "id": "chat_1",
        "object": "chat.completion",
        "created": 1,
        "model": "gpt-4o",
        "choices": [
            {
                "index": 0,
                "finish_reason": "stop",
                "message": {"role": "assistant", "content": "Done."},
            }
        ],
    },
}


def real_skills(folder: str) -> list[Skill]:
    toolkit = skillbelt.load(source=Path(folder)).toolkit()
    skills = [toolkit.activate(decision["name"]) for decision in toolkit.plan()["skills"]]
    return [skill for skill in skills if len(skill.description) <= 1024]


def files(skill: Skill) -> dict[str, bytes]:
    own = (path for path in skill.resources if not path.endswith("/SKILL.md"))
    return {path: skill.read_bytes(path) for path in own}


def typical(skills: list[Skill]) -> Skill:
    """The median by size, among those with files."""
    sized = [(len(it.instructions) + sum(map(len, files(it).values())), it) for it in skills]
    ranked = sorted((pair for pair in sized if files(pair[1])), key=lambda pair: pair[0])
    return ranked[len(ranked) // 2][1]


def write(skills: list[Skill], count: int, root: Path) -> list[str]:
    """Writes `count` of them, with frontmatter that every peer takes, and gives their names."""
    names = []
    for number, skill in enumerate(islice(cycle(skills), count)):
        names.append(name := f"{skill.name[:50].rstrip('-')}-{number}")
        description = json.dumps(skill.description, ensure_ascii=False)
        manifest = f"---\nname: {name}\ndescription: {description}\n---\n\n{skill.instructions}"
        for path, content in {**files(skill), "SKILL.md": manifest.encode()}.items():
            (root / name / path).parent.mkdir(parents=True, exist_ok=True)
            (root / name / path).write_bytes(content)
    return names


@contextmanager
def server(folder: Path) -> Iterator[str]:
    """Serves `folder`, fresh for an hour, and answers a model request without reading its JSON."""
    command = [sys.executable, __file__]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip()
        finally:
            process.kill()


class Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        body = json.dumps(ANSWERS[self.path]).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def end_headers(self) -> None:
        self.send_header("cache-control", "max-age=3600")
        super().end_headers()

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    listener = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{listener.server_port}", flush=True)
    listener.serve_forever()
