"""Reads a recorded response with its maker's SDK, through a transport that opens no connection."""

import base64
import io
import json
from dataclasses import dataclass, field
from typing import Any

import anthropic
import botocore.session
import httpx2
import openai
import urllib3
from botocore.awsrequest import AWSResponse
from botocore.config import Config
from botocore.exceptions import ClientError
from google import genai
from openai.lib.streaming.chat import ChatCompletionStreamState

ERRORS = (
    openai.APIError,
    anthropic.APIError,
    genai.errors.APIError,
    ClientError,
    json.JSONDecodeError,
)


@dataclass
class Reading:
    """`input` includes the cache, and `output` the reasoning."""

    text: str
    finished: bool
    input: int
    output: int
    cache_read: int
    cache_write: int
    calls: list[dict[str, Any]] = field(default_factory=list)


class Server:
    """Answers every request with the exchange that was loaded last."""

    def load(self, exchange: dict[str, Any]) -> None:
        response = exchange["response"]
        self.status = exchange["status"]
        self.body = base64.b64decode(response) if exchange["base64"] else response.encode()
        self.streams = self.status == 200 and not self.body.lstrip().startswith(b"{")
        kind = "text/event-stream" if self.streams else "application/json"
        self.headers = {"content-type": kind}

    def client(self) -> httpx2.Client:
        def respond(_: object) -> httpx2.Response:
            return httpx2.Response(self.status, headers=self.headers, content=self.body)

        return httpx2.Client(transport=httpx2.MockTransport(respond))

    def respond_to_botocore(self, **_: object) -> AWSResponse:
        raw = urllib3.HTTPResponse(io.BytesIO(self.body), preload_content=False)
        return AWSResponse("", self.status, {}, raw)


SERVER = Server()
OPENAI = openai.OpenAI(api_key="none", max_retries=0, http_client=SERVER.client())
ANTHROPIC = anthropic.Anthropic(api_key="none", max_retries=0, http_client=SERVER.client())
GEMINI = genai.Client(api_key="none", http_options={"httpx_client": SERVER.client()})
BEDROCK = botocore.session.get_session().create_client(
    "bedrock-runtime",
    region_name="us-east-1",
    aws_access_key_id="none",
    aws_secret_access_key="none",
    config=Config(retries={"total_max_attempts": 1}, defaults_mode="legacy"),
)
BEDROCK.meta.events.register("before-send", SERVER.respond_to_botocore)


def call(identifier: str | None, name: str, arguments: Any) -> dict[str, Any]:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments or "{}")
        except ValueError:
            pass
    return {"id": identifier, "name": name, "arguments": arguments}


def count(holder: object, name: str) -> int:
    return getattr(holder, name, None) or 0


def chat() -> Reading:
    response = OPENAI.chat.completions.create(model="m", messages=[], stream=SERVER.streams)
    if SERVER.streams:
        state = ChatCompletionStreamState()
        for chunk in response:
            state.handle_chunk(chunk)
        response = state.current_completion_snapshot
    choice, usage = response.choices[0], response.usage
    message, details = choice.message, getattr(usage, "prompt_tokens_details", None)
    return Reading(
        text=(message.content or "") + (message.refusal or ""),
        finished=choice.finish_reason in ("stop", "tool_calls") and not message.refusal,
        input=count(usage, "prompt_tokens"),
        output=count(usage, "completion_tokens"),
        cache_read=count(details, "cached_tokens"),
        cache_write=count(details, "cache_write_tokens"),
        calls=[call(c.id, c.function.name, c.function.arguments) for c in message.tool_calls or []],
    )


def responses() -> Reading:
    response = OPENAI.responses.create(model="m", input="", stream=SERVER.streams)
    if SERVER.streams:
        events = list(response)
        response = next(event.response for event in events[::-1] if hasattr(event, "response"))
        done = [event.item for event in events if event.type == "response.output_item.done"]
        # ChatGPT's last event has no output.
        response.output = response.output or done
    messages = [item for item in response.output if item.type == "message"]
    refusals = [part.refusal for m in messages for part in m.content if part.type == "refusal"]
    details = getattr(response.usage, "input_tokens_details", None)
    functions = [item for item in response.output if item.type == "function_call"]
    return Reading(
        text=response.output_text + "".join(refusals),
        finished=response.status == "completed" and not refusals,
        input=count(response.usage, "input_tokens"),
        output=count(response.usage, "output_tokens"),
        cache_read=count(details, "cached_tokens"),
        cache_write=count(details, "cache_write_tokens"),
        calls=[call(item.call_id, item.name, item.arguments) for item in functions],
    )


def messages() -> Reading:
    request = {"model": "m", "max_tokens": 1, "messages": []}
    if SERVER.streams:
        with ANTHROPIC.beta.messages.stream(**request) as stream:
            message = stream.get_final_message()
    else:
        message = ANTHROPIC.beta.messages.create(**request)
    read = count(message.usage, "cache_read_input_tokens")
    written = count(message.usage, "cache_creation_input_tokens")
    return Reading(
        text="".join(block.text for block in message.content if block.type == "text"),
        finished=message.stop_reason in ("end_turn", "tool_use", "stop_sequence"),
        input=message.usage.input_tokens + read + written,
        output=message.usage.output_tokens,
        cache_read=read,
        cache_write=written,
        calls=[call(b.id, b.name, b.input) for b in message.content if b.type == "tool_use"],
    )


def gemini() -> Reading:
    if SERVER.streams:
        chunks = list(GEMINI.models.generate_content_stream(model="m", contents="Hi"))
    else:
        chunks = [GEMINI.models.generate_content(model="m", contents="Hi")]
    usage = next(chunk.usage_metadata for chunk in chunks[::-1] if chunk.usage_metadata)
    output = count(usage, "candidates_token_count") + count(usage, "thoughts_token_count")
    return Reading(
        text="".join(chunk.text or "" for chunk in chunks),
        finished=any(c.finish_reason == "STOP" for chunk in chunks for c in chunk.candidates or []),
        input=count(usage, "total_token_count") - output,
        output=output,
        cache_read=count(usage, "cached_content_token_count"),
        cache_write=0,
        calls=[call(c.id, c.name, c.args) for chunk in chunks for c in chunk.function_calls or []],
    )


def converse() -> Reading:
    """botocore parses a stream's events, and leaves it to its caller to join them."""
    if SERVER.streams:
        response, texts, uses = {}, [], []
        for event in BEDROCK.converse_stream(modelId="m")["stream"]:
            response |= event.get("messageStop", {}) | event.get("metadata", {})
            if use := event.get("contentBlockStart", {}).get("start", {}).get("toolUse"):
                uses.append(use | {"input": ""})
            delta = event.get("contentBlockDelta", {}).get("delta", {})
            texts.append(delta.get("text", ""))
            if "toolUse" in delta:
                uses[-1]["input"] += delta["toolUse"]["input"]
    else:
        response = BEDROCK.converse(modelId="m")
        content = response["output"]["message"]["content"]
        texts = [block.get("text", "") for block in content]
        uses = [block["toolUse"] for block in content if "toolUse" in block]
    usage = response["usage"]
    return Reading(
        text="".join(texts),
        finished=response["stopReason"] in ("end_turn", "tool_use", "stop_sequence"),
        input=usage["totalTokens"] - usage["outputTokens"],
        output=usage["outputTokens"],
        cache_read=usage.get("cacheReadInputTokens", 0),
        cache_write=usage.get("cacheWriteInputTokens", 0),
        calls=[call(use["toolUseId"], use["name"], use["input"]) for use in uses],
    )


READERS = {
    "openai-chat": chat,
    "openai-responses": responses,
    "anthropic": messages,
    "gemini": gemini,
    "bedrock-converse": converse,
}


def read(exchange: dict[str, Any]) -> Reading | None:
    """`None` if the SDK raises the server's error, or finds the response damaged."""
    SERVER.load(exchange)
    try:
        return READERS[exchange["api"]]()
    except ERRORS:
        return None
