"""Conversations of real SDKs through the proxy."""

import json
import os
import shutil
import socket
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from clients import CLIENTS, FORECAST, Anthropic, ChainedResponses, Chat, Responses
from conftest import NOTES, REFUNDS, Start, eventually, write_skill
from standin import Seen, StandIn, Turn, with_a_skill_and_a_tool

every_client = pytest.mark.parametrize("kind", CLIENTS)
streamed_and_not = pytest.mark.parametrize("streamed", [False, True])
QUESTIONS = ["Can I get a refund?", "And for a gift?", "Are refunds quick?"]


@pytest.fixture
def redis(tmp_path: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        ping = ["redis-cli", "-p", port, "ping"]
        eventually(lambda: b"PONG" in subprocess.run(ping, capture_output=True, check=False).stdout)
        yield f"redis://127.0.0.1:{port}"
        server.kill()


def converse(client: Chat, url: Callable[[], str], questions: list[str] = QUESTIONS) -> None:
    for question in questions:
        client.say(question)
        first = client.step(url())
        assert (first.text, first.tokens) == ("Let me look.", (200, 20))
        assert first.calls == [("weather", {"city": "Oslo"})]
        second = client.step(url())
        assert (second.calls, second.tokens) == ([], (100, 10))
        _, before, forecast, after = second.text.split(" | ")
        assert NOTES in before and forecast == FORECAST and NOTES in after


@every_client
@streamed_and_not
def test_a_conversation_with_notes_and_a_tool_never_changes_its_prefix(
    start: Start, model: StandIn, tmp_path: Path, kind: type[Chat], streamed: bool
) -> None:
    (tmp_path / "skillbelt.yaml").write_text("agents: {a: {skills: {listing: names}}}")
    proxy = start()
    converse(kind(streamed), lambda: f"{proxy.url}/agents/a")
    assert b"<skill_note>" in model.requests[0].raw and REFUNDS.encode() in model.requests[1].raw
    assert [line["ledger"] for line in proxy.log(6)] == ["new"] + ["hit"] * 5


@every_client
def test_replicas_on_redis_take_turns_and_are_killed_while_the_skills_change(
    start: Start, tmp_path: Path, redis: str, kind: type[Chat]
) -> None:
    (tmp_path / "skillbelt.yaml").write_text(f"skills_cache: {{url: '{redis}'}}")
    replicas, steps = [start(), start()], iter(range(99))

    def next_replica() -> str:
        step = next(steps)
        write_skill(tmp_path, f"added-{step}", "New.")
        if step in (1, 2, 5):
            replicas[(step - 1) % 2].kill()
            replicas[(step - 1) % 2] = start()
        return replicas[step % 2].url

    converse(kind(streamed=True), next_replica)
    assert not (tmp_path / "cache").exists()
    lifetimes = """local found = {}
        for _, key in ipairs(redis.call('KEYS', '*:record:*')) do
            if redis.call('GET', key):find('Let me look') then table.insert(found, redis.call('TTL', key)) end
        end
        return found"""
    seconds = subprocess.check_output(["redis-cli", "-u", redis, "EVAL", lifetimes, "0"]).split()
    assert all(0 < int(it) <= 30 * 3600 for it in seconds)
    assert seconds or kind is ChainedResponses


def test_a_conversation_survives_a_restart_on_the_default_cache(start: Start) -> None:
    running = [start()]

    def restarted() -> str:
        running.pop().kill()
        running.append(start())
        return running[0].url

    converse(Anthropic(streamed=False), restarted, QUESTIONS[:2])


@pytest.mark.parametrize("kind", [Chat, Responses, Anthropic])
def test_a_lost_ledger_fails_no_turn(
    start: Start, model: StandIn, tmp_path: Path, kind: type[Chat]
) -> None:
    model.strict = False
    first, second = start("--ledger", "memory"), start("--ledger", "memory")
    client = kind(streamed=True)
    converse(client, lambda: first.url, QUESTIONS[:1])
    converse(client, lambda: second.url, QUESTIONS[1:])
    assert [line["ledger"] for line in second.log(4)] == ["miss", "hit", "hit", "hit"]
    assert len(model.rejections) == (kind is not Chat)
    files = [file for file in (tmp_path / "cache").rglob("*") if file.is_file()]
    assert not any(b"Let me look." in file.read_bytes() for file in files)


@every_client
def test_each_sdk_ignores_the_keep_alives_and_raises_a_later_rounds_error(
    start: Start, model: StandIn, kind: type[Chat]
) -> None:
    def slow_then_refusing(seen: Seen) -> Turn:
        turn = with_a_skill_and_a_tool(seen)
        if seen.round == 1:
            turn.stall, turn.status = (2.3, 200) if seen.user == QUESTIONS[0] else (0, 429)
        return turn

    model.script = slow_then_refusing
    proxy, client = start(), kind(streamed=True)
    converse(client, lambda: proxy.url, QUESTIONS[:1])
    client.say("Again.")
    with pytest.raises(Exception, match="Slow down"):
        client.step(proxy.url)


def test_the_vercel_ai_sdk_keeps_its_prefix_in_every_api(
    start: Start, model: StandIn, tmp_path: Path
) -> None:
    proxy = start()
    (tmp_path / "node_modules").symlink_to(os.environ["AI_SDK_MODULES"])
    script = shutil.copy(Path(__file__).with_name("vercel.mjs"), tmp_path)
    ran = subprocess.run(["node", script, proxy.url], capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    turns = [json.loads(line) for line in ran.stdout.splitlines()]
    assert len(turns) == 6 * 2 * 2 and not model.rejections
    for turn in turns:
        assert turn["calls"] == ["weather"] and turn["tokens"] == [300, 30], turn
        assert NOTES in turn["text"] and FORECAST in turn["text"], turn
    assert "miss" not in [line["ledger"] for line in proxy.log(len(turns) * 2)]
