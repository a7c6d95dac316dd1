"""A model server on loopback that rejects any request whose prefix it hasn't seen.

It speaks five APIs, whole and streamed. `python standin.py` runs one and prints its URL.
"""

import hashlib
import itertools
import json
import select
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from dialects import Atom, Json, Said, dialect_at

MODELS = ("text", "call", "seal")


@dataclass
class Turn:
    """What the model does next. It waits `stall` seconds first, and fails unless `status` is 200."""

    text: str = ""
    calls: list[tuple[str, Json]] = field(default_factory=list)
    status: int = 200
    stall: float = 0
    refusal: str = "Slow down"


@dataclass
class Seen:
    """A request as the model takes it in. `round` and `results` count from the user's last words."""

    system: str
    tools: list[str]
    user: str
    round: int
    results: list[str]


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]
    raw: bytes
    hung_up: threading.Event = field(default_factory=threading.Event)

    @property
    def body(self) -> Any:
        return json.loads(self.raw)


class Rejected(Exception):
    pass


def with_a_skill_and_a_tool(seen: Seen) -> Turn:
    """Loads a skill, calls the client's tool between two skill calls, and quotes every result."""
    read = ("read_resource", {"skill": "refunds", "path": "notes.md"})
    if seen.round == 0:
        return Turn("Let me look.", [("load_skill_reference", {"name": "refunds"})])
    if seen.round == 1 and "weather" in seen.tools:
        return Turn("", [read, ("weather", {"city": "Oslo"}), read])
    return Turn(" | ".join(seen.results))


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class StandIn(ThreadingHTTPServer):
    """Unless `strict`, only a turn that has its signature is checked, as real servers do."""

    request_queue_size = 128

    def __init__(
        self, script: Callable[[Seen], Turn] = with_a_skill_and_a_tool, strict: bool = True
    ) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.strict = script, strict
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.rejections: list[str] = []
        self.numbers = itertools.count(1)
        self.turns: set[str] = set()
        # What the Responses API keeps, by the id of a response or of an item.
        self.kept: dict[str, list[Atom]] = {}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def check(self, setup: object, atoms: list[Atom]) -> Seen:
        """Each turn of the model's must be one that it gave to the very prefix that it now has."""
        seen, before = Seen("", [], "", 0, []), 0
        open_calls: list[str] = []
        for is_models, group in itertools.groupby(atoms, lambda atom: atom[0] in MODELS):
            run = list(group)
            before += len(run)
            if is_models:
                is_checked = self.strict or any(kind == "seal" for kind, _ in run)
                if is_checked and digest(setup, atoms[:before]) not in self.turns:
                    raise Rejected(f"the prefix has changed at or before {run}")
                open_calls = [value[0] for kind, value in run if kind == "call"]
                seen.round += 1
                continue
            results = [value for kind, value in run if kind == "result"]
            if [call for call, _ in results] != open_calls:
                raise Rejected(f"the calls {open_calls} got the results {results}")
            open_calls = []
            seen.results += [text for _, text in results]
            if said := [value for kind, value in run if kind == "user"]:
                seen.user = "\n".join(said)
                if not results:
                    seen.round, seen.results = 0, []
        seen.system = "\n".join(value for kind, value in atoms if kind == "system")
        return seen


class Handler(BaseHTTPRequestHandler):
    server: StandIn
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        raw = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.command, self.path, headers, raw)
        self.server.requests.append(request)
        try:
            self.answer(request)
        except Rejected as reason:
            self.server.rejections.append(str(reason))
            self.fail(400, str(reason))

    do_GET = do_DELETE = do_POST

    def answer(self, request: Request) -> None:
        dialect = dialect_at(self.path) if self.command == "POST" else None
        if dialect is None:
            self.respond(200, {"input_tokens": len(request.raw), "totalTokens": len(request.raw)})
            return
        body, model = request.body, self.server
        tools, atoms = dialect.read(body, model.kept)
        setup = [tools, body.get("instructions")]
        seen = model.check(setup, atoms)
        seen.tools = [tool.get("name", "") for tool in tools]
        turn = model.script(seen)
        if turn.stall and select.select([self.connection], [], [], turn.stall)[0]:
            request.hung_up.set()
            return
        if turn.status != 200:
            self.fail(turn.status, turn.refusal)
            return

        number = next(model.numbers)
        calls = [(f"call_{number}_{at}", *call) for at, call in enumerate(turn.calls)]
        response = dialect.write(Said(number, turn.text, calls), body)
        whole = atoms + dialect.said_in(response, model.kept)
        model.turns.add(digest(setup, whole))
        model.kept[response.get("id", "")] = whole
        if body.get("stream") or "stream" in self.path:
            self.begin(200, dialect.stream_type, ("transfer-encoding", "chunked"))
            for event in [*dialect.stream(response, body), b""]:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))
        else:
            self.respond(200, response)

    def fail(self, status: int, message: str) -> None:
        error = {"type": "stand_in_error", "code": status, "message": message}
        self.respond(status, {"type": "error", "error": error, "message": message})

    def respond(self, status: int, body: Json) -> None:
        data = json.dumps(body).encode()
        self.begin(status, "application/json", ("content-length", str(len(data))))
        self.wfile.write(data)

    def begin(self, status: int, kind: str, framing: tuple[str, str]) -> None:
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("x-request-id", f"req_{len(self.server.requests)}")
        self.send_header("x-ratelimit-remaining-requests", "99")
        self.send_header(*framing)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    with StandIn() as stand_in:
        print(stand_in.url, flush=True)
        threading.Event().wait()
