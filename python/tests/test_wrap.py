"""`wrap`, through the official SDKs."""

import asyncio
import gc
import inspect
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anthropic
import httpx
import httpx2
import openai
import pytest
import skillbelt
from anthropic import Anthropic, AsyncAnthropic
from conftest import QUESTIONS, check_answers, script, weather, write_skill
from openai import AsyncAzureOpenAI, AsyncOpenAI, AzureOpenAI, OpenAI
from skillbelt import SkillbeltError, Skills
from standin import Seen, StandIn, Turn

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
ASK: dict[str, Any] = {
    "model": "a-model",
    "max_tokens": 100,
    "messages": [{"role": "user", "content": QUESTIONS[0]}],
}


async def done(value: Any) -> Any:
    """So that one loop drives both kinds of client."""
    return await value if inspect.isawaitable(value) else value


async def reply_from(api: Any, final: str | None, **request: Any) -> Any:
    """The whole response or, with the name of the stream's method for that, the streamed one."""
    if final is None:
        return await done(api.create(model="a-model", **request))
    manager = api.stream(model="a-model", **request)
    if hasattr(manager, "__aenter__"):
        async with manager as stream:
            return await getattr(stream, final)()
    with manager as stream:
        return getattr(stream, final)()


async def messages(client: Any, history: list[Any], is_streamed: bool) -> str | None:
    final = "get_final_message" if is_streamed else None
    tools = [{"name": "weather", "input_schema": SCHEMA}]
    reply = await reply_from(client.messages, final, messages=history, tools=tools, max_tokens=100)
    history.append({"role": "assistant", "content": reply.content})
    for call in (block for block in reply.content if block.type == "tool_use"):
        result = {"type": "tool_result", "tool_use_id": call.id, "content": weather(**call.input)}
        history.append({"role": "user", "content": [result]})
    return None if reply.stop_reason == "tool_use" else str(reply.content[-1].text)


async def chat(client: Any, history: list[Any], is_streamed: bool) -> str | None:
    final = "get_final_completion" if is_streamed else None
    tools = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]
    reply = await reply_from(client.chat.completions, final, messages=history, tools=tools)
    history.append(message := reply.choices[0].message)
    for call in message.tool_calls or []:
        result = weather(**json.loads(call.function.arguments))
        history.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return None if message.tool_calls else str(message.content)


async def responses(client: Any, history: list[Any], is_streamed: bool) -> str | None:
    final = "get_final_response" if is_streamed else None
    tools = [{"type": "function", "name": "weather", "parameters": SCHEMA}]
    reply = await reply_from(client.responses, final, input=history, tools=tools, store=False)
    history += reply.output
    for call in (item for item in reply.output if item.type == "function_call"):
        result = weather(**json.loads(call.arguments))
        history.append({"type": "function_call_output", "call_id": call.call_id, "output": result})
    return reply.output_text or None


CLIENTS: list[tuple[Callable[[], Any], Any]] = [
    (Anthropic, messages),
    (AsyncAnthropic, messages),
    *((client, api) for client in (OpenAI, AsyncOpenAI) for api in (chat, responses)),
    (AzureOpenAI, chat),
    (AsyncAzureOpenAI, responses),
    (lambda: OpenAI(http_client=httpx.Client()), chat),  # type: ignore[arg-type]
]


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize(("make", "api"), CLIENTS)
def test_a_conversation_keeps_its_prefix_and_its_history_has_nothing_of_ours(
    skills: Skills, model: StandIn, make: Any, api: Any, is_streamed: bool
) -> None:
    history: list[Any] = []

    async def ask(question: str) -> str:
        async with asyncio.timeout(60):
            client = skills.wrap(original := make())
            assert type(client) is type(original)
            history.append({"role": "user", "content": question})
            while (answer := await api(client, history, is_streamed)) is None:
                pass
            await done(original.close())
            return str(answer)

    check_answers([asyncio.run(ask(question)) for question in QUESTIONS])
    assert set(re.findall(r"name='(\w+)'", repr(history))) == {"weather"}


def test_the_original_is_left_alone_and_does_the_sending(skills: Skills, model: StandIn) -> None:
    sent: list[httpx2.Request] = []
    http = httpx2.Client(event_hooks={"request": [sent.append]}, headers={"x-team": "kettles"})
    original = Anthropic(http_client=http, timeout=7, max_retries=5)
    with skills.wrap(skills.wrap(original)).with_options(max_retries=4) as client:
        raw = client.messages.with_raw_response.create(
            **ASK, extra_headers={"idempotency-key": "once"}
        )
    assert (client.timeout, raw.parse().usage.output_tokens) == (7, 20)
    assert raw.headers["x-request-id"] == "req_2"
    assert [request.headers["x-team"] for request in sent] == ["kettles"] * 2
    assert len({request.headers["idempotency-key"] for request in sent}) == 2

    del client, raw
    gc.collect()
    original.messages.create(**ASK)
    assert model.requests[-1].body == ASK


def test_a_client_can_go_through_a_proxy(skills: Skills, model: StandIn) -> None:
    http = httpx2.Client(proxy=model.url)
    skills.wrap(OpenAI(base_url="http://model.invalid/v1", http_client=http)).responses.create(
        model="a-model", input="Hello."
    )
    assert [it.path for it in model.requests] == ["http://model.invalid/v1/responses"] * 2


def test_other_requests_go_as_they_are(
    skills: Skills, model: StandIn, caplog: pytest.LogCaptureFixture
) -> None:
    client = skills.wrap(OpenAI())
    client.moderations.create(input="Hello.")
    client.chat.completions.create(**ASK, n=2)
    assert [it.body for it in model.requests] == [{"input": "Hello."}, ASK | {"n": 2}]
    assert "sent without skills" in caplog.text


def failing(turn: Turn, times: int = 100) -> Callable[[Seen], Turn]:
    """The round after the skill's load goes wrong."""
    failures = [turn] * times
    return lambda seen: failures.pop() if seen.round == 1 and failures else script(seen)


def test_the_sdk_retries_times_out_and_raises_as_it_did(skills: Skills, model: StandIn) -> None:
    client = skills.wrap(OpenAI(max_retries=1))
    model.script = failing(Turn(status=429), 1)
    assert "30 days" in client.chat.completions.create(**ASK).choices[0].message.content

    client = client.with_options(max_retries=0)
    model.script = failing(Turn(status=429))
    with pytest.raises(openai.RateLimitError, match="Slow down"):
        client.chat.completions.create(**ASK)
    with pytest.raises(openai.APIError, match="Slow down"):
        list(client.chat.completions.create(**ASK, stream=True))

    model.script = failing(Turn(stall=30))
    with pytest.raises(openai.APITimeoutError):
        client.chat.completions.create(**ASK, timeout=1)
    with pytest.raises(anthropic.APITimeoutError):
        list(skills.wrap(Anthropic(timeout=1)).messages.create(**ASK, stream=True))


def test_cancelling_a_call_hangs_up(skills: Skills, model: StandIn) -> None:
    model.script = failing(Turn(stall=30))

    async def cancel() -> None:
        call = asyncio.create_task(skills.wrap(AsyncAnthropic()).messages.create(**ASK))
        while len(model.requests) < 2 and not call.done():
            await asyncio.sleep(0.01)
        call.cancel()
        assert await asyncio.to_thread(model.requests[1].hung_up.wait, 20)

    asyncio.run(cancel())


def test_our_errors_are_not_taken_for_the_networks(skills: Skills, model: StandIn) -> None:
    config = {"agents": {"support": {"skills": {"budget": 1}}}}
    tight = skillbelt.load(config, agent="support", source="./team")
    with pytest.raises(SkillbeltError, match="budget_exceeded"):
        tight.wrap(Anthropic()).messages.create(**ASK)
    with pytest.raises(SkillbeltError, match="budget_exceeded"):
        tight.wrap(OpenAI()).chat.completions.create(**ASK)
    signed = Anthropic(default_headers={"Authorization": "AWS4-HMAC-SHA256 Signature=0"})
    with pytest.raises(SkillbeltError, match="SigV4"):
        skills.wrap(signed).messages.create(**ASK)
    with pytest.raises(TypeError, match="`openai` or `anthropic`"):
        skills.wrap(OpenAI)
    assert not model.requests


def test_a_conversation_outlasts_its_process(folder: Path, model: StandIn) -> None:
    program = (
        "import json, sys, openai, skillbelt\n"
        "client = skillbelt.load(source='./team').wrap(openai.OpenAI())\n"
        "reply = client.chat.completions.create(**json.load(sys.stdin))\n"
        "print(reply.choices[0].message.content, end='')"
    )
    run = [sys.executable, "-c", program]
    answer = subprocess.check_output(run, input=json.dumps(ASK), text=True)
    more = [{"role": "assistant", "content": answer}, {"role": "user", "content": "Again."}]
    client = skillbelt.load(source=folder).wrap(OpenAI())
    reply = client.chat.completions.create(**ASK | {"messages": ASK["messages"] + more})
    assert "already loaded" in reply.choices[0].message.content


@pytest.mark.parametrize("ledger", ["cache", "memory"])
def test_a_ledger_in_memory_writes_no_text(folder: Path, model: StandIn, ledger: Any) -> None:
    with skillbelt.load(source=folder, ledger=ledger) as skills:
        skills.wrap(OpenAI()).chat.completions.create(**ASK)
    files = (path for path in Path("cache").rglob("*") if path.is_file())
    assert any(b"call_1_0" in path.read_bytes() for path in files) == (ledger == "cache")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_client_that_was_wrapped_before_a_fork_works_after(
    skills: Skills, model: StandIn
) -> None:
    client = skills.wrap(Anthropic(default_headers={"connection": "close"}, timeout=30))
    client.messages.create(**ASK)
    if (child := os.fork()) == 0:
        try:
            os._exit("30 days" not in client.messages.create(**ASK).to_json())
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("differs_in", ["source", "hook"])
def test_a_look_alike_under_other_skills_or_hooks_gets_none_of_the_others_rounds(
    folder: Path, model: StandIn, differs_in: str
) -> None:
    model.script = lambda seen: Turn("Done.") if seen.round else script(seen)
    open_to_all = skillbelt.load(source=folder)
    if differs_in == "source":
        write_skill(folder.with_name("other"), "refunds", "Refund an order.", "Never.")
        other = skillbelt.load(source=folder.with_name("other"))
    else:
        other = open_to_all.with_options(allow=lambda *_: False)
    for skills in [other, open_to_all]:
        skills.wrap(OpenAI()).chat.completions.create(**ASK)
    later = [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "Thanks."}]
    model.strict = False
    other.wrap(OpenAI()).chat.completions.create(**ASK | {"messages": ASK["messages"] + later})
    assert b"30 days" not in model.requests[-1].raw


def test_a_hook_that_raises_is_not_retried_as_a_connection_error(
    skills: Skills, model: StandIn
) -> None:
    client = skills.with_options(allow=lambda *_: bool(1 / 0)).wrap(Anthropic())
    with pytest.raises(SkillbeltError, match="ZeroDivisionError") as raised:
        client.messages.create(**ASK)
    assert isinstance(raised.value.__cause__, ZeroDivisionError) and len(model.requests) == 1
