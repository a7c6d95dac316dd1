"""Checks recorded requests, responses and streams against the makers' SDK types.

Usage: sdk_types.py RECORDS.json
"""

import base64
import collections.abc
import copy
import functools
import json
import sys
import types
import typing
from pathlib import Path

import anthropic.types
import botocore.session
import openai.types.chat
import openai.types.responses
import pydantic
import typing_extensions
from anthropic.types.message_create_params import MessageCreateParams
from botocore.eventstream import EventStreamBuffer
from botocore.validate import validate_parameters
from google.genai import types as gemini
from openai.types.chat.completion_create_params import CompletionCreateParams
from openai.types.responses.response_create_params import ResponseCreateParams

BEDROCK = botocore.session.get_session().get_service_model("bedrock-runtime")
adapter = functools.cache(pydantic.TypeAdapter)


@functools.cache
def fields(kind):
    return typing_extensions.get_type_hints(kind, include_extras=True)


def fits(value, kind):
    """Pydantic would check an `Iterable` lazily, and let unknown keys through."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        return fits(value, arguments[0])
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, option) for option in arguments)
    if origin is typing.Literal:
        return value in arguments
    if origin is dict:
        return isinstance(value, dict) and all(fits(it, arguments[1]) for it in value.values())
    if origin is not None and issubclass(origin, collections.abc.Iterable):
        return isinstance(value, list) and all(fits(it, arguments[0]) for it in value)
    if typing_extensions.is_typeddict(kind):
        known = fields(kind)
        required = {key for key, it in known.items() if typing.get_origin(it) is typing.Required}
        return (
            isinstance(value, dict)
            and required <= value.keys() <= known.keys()
            and all(fits(it, known[key]) for key, it in value.items())
        )
    return isinstance(value, origin or kind)


def typed_dict(kind):
    def check(request):
        if not fits(request, kind):
            raise ValueError("the request doesn't fit the SDK's parameters")

    return check


def model(kind):
    return lambda value: adapter(kind).validate_json(json.dumps(value))


def shape(name, **extra):
    return lambda value: validate_parameters(value | extra, BEDROCK.shape_for(name))


class GeminiBody(pydantic.BaseModel, extra="forbid"):
    """The SDK has a type for each field of the body, and none for the whole."""

    contents: list[gemini.Content]
    systemInstruction: gemini.Content
    tools: list[gemini.Tool]
    toolConfig: gemini.ToolConfig | None = None


# For each API, the check of a request, of a response and of an event.
CHECKS = {
    "openai-chat": (
        typed_dict(CompletionCreateParams),
        model(openai.types.chat.ChatCompletion),
        model(openai.types.chat.ChatCompletionChunk),
    ),
    "openai-responses": (
        typed_dict(ResponseCreateParams),
        model(openai.types.responses.Response),
        model(openai.types.responses.ResponseStreamEvent),
    ),
    "anthropic": (
        typed_dict(MessageCreateParams),
        model(anthropic.types.Message),
        model(anthropic.types.RawMessageStreamEvent),
    ),
    "bedrock-converse": (
        shape("ConverseRequest", modelId="in-the-url"),
        shape("ConverseResponse"),
        shape("ConverseStreamOutput"),
    ),
    "gemini": (
        model(GeminiBody),
        model(gemini.GenerateContentResponse),
        model(gemini.GenerateContentResponse),
    ),
}


def events(api, stream):
    if api == "bedrock-converse":
        messages = EventStreamBuffer()
        messages.add_data(stream)
        for message in messages:
            payload = json.loads(message.payload)
            payload.pop("p", None)  # padding
            yield {message.headers[":event-type"]: payload}
        return
    for line in stream.decode().splitlines():
        if line.startswith("data: {") and '"ping"' not in line:
            yield json.loads(line.removeprefix("data: "))


def assert_strict(check, request):
    """A check that accepted a stray key deep in the conversation would show nothing."""
    spoiled = copy.deepcopy(request)
    history = spoiled.get("messages") or spoiled.get("input") or spoiled["contents"]
    history[-1]["stray"] = 1
    try:
        check(spoiled)
    except (ValueError, botocore.exceptions.ParamValidationError):
        return
    raise AssertionError("a stray key was accepted")


def main():
    counts = collections.Counter()
    for record in json.loads(Path(sys.argv[1]).read_text()):
        api = record["api"]
        check_request, check_response, check_event = CHECKS[api]
        try:
            check_request(record["request"])
            assert_strict(check_request, record["request"])
            if "response" in record:
                check_response(record["response"])
            for event in events(api, base64.b64decode(record.get("stream", ""))):
                check_event(event)
                counts[f"{api} events"] += 1
        except Exception as error:
            error.add_note(f"{api}: {json.dumps(record['request'])}")
            raise
        counts[f"{api} requests"] += 1
    assert len(counts) == 2 * len(CHECKS)
    print(dict(counts))


if __name__ == "__main__":
    main()
