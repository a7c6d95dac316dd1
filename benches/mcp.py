"""Times `skillbelt mcp` from a client's side, by the number of skills.

python3 benches/mcp.py target/release/skillbelt
"""

import http.client
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

Ask = Callable[[str, dict[str, Any]], Any]
HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
CALLS = 1000
# The same in every catalog, so that only its size differs.
SKILLS_LOADED = 10


def message(method: str, params: dict[str, Any]) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


@contextmanager
def server(command: list[str], transport: str) -> Iterator[Ask]:
    command = command + (["--port", "0", "--json"] if transport == "HTTP" else [])
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    stdin, stdout = process.stdin, process.stdout
    assert stdin and stdout

    def over_stdio(method: str, params: dict[str, Any]) -> Any:
        stdin.write(message(method, params) + b"\n")
        stdin.flush()
        return json.loads(stdout.readline())["result"]

    def over_http(method: str, params: dict[str, Any]) -> Any:
        connection.request("POST", "/mcp", message(method, params), HEADERS)
        return json.load(connection.getresponse())["result"]

    try:
        if transport == "HTTP":
            url = json.loads(stdout.readline())["url"]
            connection = http.client.HTTPConnection(urlsplit(url).netloc)
        ask = over_http if transport == "HTTP" else over_stdio
        client = {"name": "bench", "version": "0"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        ask("initialize", hello)
        yield ask
    finally:
        process.terminate()
        process.wait()


def measure(command: list[str], transport: str, size: int) -> str:
    start = time.perf_counter()
    with server(command, transport) as ask:
        ask("tools/list", {})
        ready = time.perf_counter() - start

        loads = []
        for turn in range(CALLS):
            number = turn % SKILLS_LOADED
            call = {"name": "load_skill_reference", "arguments": {"name": f"skill-{number}"}}
            start = time.perf_counter()
            result = ask("tools/call", call)
            loads.append(time.perf_counter() - start)
            assert f"Step {number}." in result["content"][0]["text"]

        start = time.perf_counter()
        pages = [ask("skills/list", {})]
        while cursor := pages[-1].get("nextCursor"):
            pages.append(ask("skills/list", {"cursor": cursor}))
        listing = time.perf_counter() - start
        assert sum(len(page["skills"]) for page in pages) == size
    return f"{ready * 1e3:.0f} | {statistics.median(loads) * 1e3:.2f} | {listing * 1e3:.0f}"


def main(program: str, work: Path) -> None:
    print("| Skills | Source | Transport | Start, ms | Load, ms | `skills/list`, ms |")
    print("|--:|---|---|--:|--:|--:|")
    for size in (10, 1_000, 10_000):
        folder, library = work / str(size), f"library:{work}/library-{size}"
        for number in range(size):
            (skill := folder / f"skill-{number}").mkdir(parents=True)
            about = f"Does job {number} of the team. Use when a task mentions job {number}."
            body = f"Step {number}.\n" * 400
            text = f"---\nname: {skill.name}\ndescription: {about}\n---\n{body}"
            (skill / "SKILL.md").write_text(text)
        subprocess.run([program, "push", folder, "--to", library], check=True, capture_output=True)
        time.sleep(3)  # Files that are newer than this are read again for every load.
        for kind, source in (("folder", str(folder)), ("library", library)):
            command = [program, "mcp", "--source", source, "--cache-dir", str(work / "cache")]
            for transport in ("stdio", "HTTP"):
                print(f"| {size:,} | {kind} | {transport} | {measure(command, transport, size)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))
