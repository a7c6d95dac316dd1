"""Times `skillbelt proxy` beside nginx and LiteLLM's proxy, in front of one upstream on loopback.

python3 benches/proxy.py target/release/skillbelt [SECONDS]

It needs `wrk`, `nginx` and `litellm` (from `pip install 'litellm[proxy]'`) on the PATH, and Linux.
Each request begins a conversation of its own, so each is a write to the ledger.
"""

import asyncio
import json
import os
import re
import resource
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

PROGRAM = str(Path(sys.argv[1]).resolve())
SECONDS = int(sys.argv[2]) if len(sys.argv) > 2 else 5
KEY = f"sk-{secrets.token_hex(32)}"
PATH, STREAMS = "/v1/chat/completions", 1000
HEAD = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "m"}
SENTENCE = 'Check the "total" against the ledger before you answer.\n'


def chunk(delta: dict[str, str], reason: str | None = None) -> str:
    choice = {"index": 0, "delta": delta, "finish_reason": reason}
    return (
        f"data: {json.dumps(HEAD | {'object': 'chat.completion.chunk', 'choices': [choice]})}\n\n"
    )


def request(size: int, stream: bool) -> str:
    """A conversation of about `size` bytes, in messages of 2 KB, with a place for a number."""
    said = [
        {"role": ["user", "assistant"][at % 2], "content": SENTENCE * 33}
        for at in range(size // 2000 | 1)
    ]
    said[0]["content"] += "@NUMBER"
    return json.dumps(
        {"model": "streamed" if stream else "whole", "stream": stream, "messages": said}
    )


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@contextmanager
def running(command: list[str], port: int, folder: Path) -> Iterator[int]:
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    with (
        (folder / f"{port}.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log) as process,
    ):
        try:
            while True:
                assert process.poll() is None, Path(log.name).read_text()
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield process.pid
        finally:
            process.terminate()


def nginx(folder: Path, port: int, upstream: str, server: str) -> list[str]:
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    (folder / f"{port}.conf").write_text(f"""
        user {folder.owner()} {folder.group()};
        daemon off; master_process off; pid {port}.pid; events {{}}
        http {{
            access_log off; keepalive_requests 1000000000; client_max_body_size 0;
            client_body_buffer_size 2m; {"".join(f"{kind}_temp_path tmp;" for kind in kinds)}
            {upstream} server {{ listen 127.0.0.1:{port}; {server} }}
        }}""")
    return ["nginx", "-p", str(folder), "-e", "stderr", "-c", f"{port}.conf"]


def skillbelt(folder: Path, port: int, upstream: int, skills: int, *options: str) -> list[str]:
    for number in range(skills):
        skill = folder / f"{skills}/topic-{number}/SKILL.md"
        skill.parent.mkdir(parents=True, exist_ok=True)
        skill.write_text(
            f"---\nname: topic-{number}\ndescription: Explains topic {number} at length.\n---\nGo.\n"
        )
    where = ["--upstream", f"http://127.0.0.1:{upstream}", "--port", str(port)]
    return [PROGRAM, "proxy", *where, "--source", str(folder / str(skills)), *options]


def load(
    folder: Path, port: int, path: str, body: str, connections: int, seconds: int
) -> tuple[float, float]:
    """The median latency in milliseconds, and requests a second."""
    before, after = body.split("@NUMBER")
    (folder / "load.lua").write_text(f"""
        local number, headers = {time.time_ns() // 1000 % 10**13}, {{Host = "localhost", Authorization = "Bearer {KEY}"}}
        headers["content-type"] = "application/json"
        local whole = wrk.format("POST", nil, headers, [==[{before}]==] .. "@NUMBER-------" .. [==[{after}]==])
        local before, after = whole:match("^(.-)@NUMBER%-*(.*)$")
        request = function() number = number + 1; return before .. ("%014d"):format(number) .. after end
        done = function(summary, latency)
            print("=", latency:percentile(50), summary.requests / summary.duration, summary.errors.status)
        end""")
    options = [
        "-t1",
        f"-c{connections}",
        f"-d{seconds}s",
        "--timeout=60s",
        "-s",
        str(folder / "load.lua"),
    ]
    printed = subprocess.check_output(
        ["wrk", *options, f"http://127.0.0.1:{port}{path}"], text=True
    )
    latency, rate, errors = map(float, printed.split("=")[-1].split())
    assert rate and not errors, printed
    return latency / 1000, rate * 1e6


async def memory_with_open_streams(folder: Path) -> float:
    """The proxy's peak in MB, once every stream has had some text."""
    done = asyncio.Event()

    async def begin(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n" + chunk({"content": "Hello"}).encode())
        await done.wait()
        writer.close()

    upstream, port = await asyncio.start_server(begin, "127.0.0.1", 0), free_port()
    command = skillbelt(folder, port, upstream.sockets[0].getsockname()[1], 20)
    with running(command, port, folder) as process:
        writers, body = [], request(2000, True)
        for _ in range(STREAMS):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(
                f"POST {PATH} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
            )
            await reader.readuntil(b"Hello")
            writers.append(writer)
        [peak] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
        done.set()
        for writer in writers:
            writer.close()
        await asyncio.sleep(0.2)
    return int(peak) / 1024


def compare(folder: Path, stack: ExitStack) -> None:
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": "Yes, " * 50},
        "finish_reason": "stop",
    }
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    whole = json.dumps(HEAD | {"choices": [choice], "usage": usage})
    events = [
        chunk({"role": "assistant"}),
        *[chunk({"content": "Yes, "})] * 50,
        chunk({}, "stop"),
        "data: [DONE]\n\n",
    ]
    (folder / "whole").write_text(whole)
    (folder / "streamed").write_text("".join(events))
    names = [
        "upstream",
        "nginx",
        "skillbelt",
        "skillbelt --ledger memory",
        "the same, 10,000 skills",
        "LiteLLM",
    ]
    ports = {name: free_port() for name in names}
    upstream, base = ports["upstream"], f"http://127.0.0.1:{ports['upstream']}"
    models = [
        {
            "model_name": it,
            "litellm_params": {
                "model": "openai/m",
                "api_key": "none",
                "api_base": f"{base}/{it}/v1",
            },
        }
        for it in ["whole", "streamed"]
    ]
    (folder / "litellm.yaml").write_text(
        json.dumps({"model_list": models, "general_settings": {"master_key": KEY}})
    )
    # As a model server does, it reads the whole request before it answers.
    files = "".join(
        f"location /{it}/ {{ mirror /read; error_page 405 =200 /{it}.answer; try_files /nothing =405; }}"
        f"location = /{it}.answer {{ default_type {kind}; alias {folder / it}; }}"
        for it, kind in [("whole", "application/json"), ("streamed", "text/event-stream")]
    )
    pool = f"upstream model {{ server 127.0.0.1:{upstream}; keepalive 32; keepalive_requests 1000000000; }}"
    onward = 'location / { proxy_pass http://model; proxy_http_version 1.1; proxy_set_header Connection ""; }'
    commands = [
        nginx(folder, upstream, "", files + "location = /read { return 204; }"),
        nginx(folder, ports["nginx"], pool, onward),
        skillbelt(folder, ports[names[2]], upstream, 20),
        skillbelt(folder, ports[names[3]], upstream, 20, "--ledger", "memory"),
        skillbelt(folder, ports[names[4]], upstream, 10_000, "--ledger", "memory"),
        [
            "litellm",
            "--config",
            "litellm.yaml",
            "--host",
            "127.0.0.1",
            "--port",
            str(ports["LiteLLM"]),
        ],
    ]
    for port, command in zip(ports.values(), commands):
        stack.enter_context(running(command, port, folder))

    print("| Request | Through | Added, ms | Requests a second |\n|---|---|--:|--:|")
    for label, size, stream in [
        ("2 KB", 2000, False),
        ("2 KB, streamed", 2000, True),
        ("1 MB", 10**6, False),
    ]:
        body, alone = request(size, stream), 0.0
        for name, port in ports.items():
            path = PATH if name == "LiteLLM" else f"/{'streamed' if stream else 'whole'}{PATH}"
            if name == "LiteLLM" or "10,000" in name:
                load(folder, port, path, body, 1, SECONDS)
            latency, _ = load(folder, port, path, body, 1, SECONDS)
            _, rate = load(folder, port, path, body, 8, SECONDS)
            alone = alone or latency
            print(f"| {label} | {name} | {latency - alone:.3f} | {rate:,.0f} |", flush=True)


resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
with tempfile.TemporaryDirectory() as temporary, ExitStack() as servers:
    compare(Path(temporary), servers)
    print(
        f"\n{STREAMS:,} open streams: {asyncio.run(memory_with_open_streams(Path(temporary))):.0f} MB"
    )
