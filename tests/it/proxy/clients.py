"""Ordinary programs on the makers' SDKs. Each has one tool, and keeps its own history.

A step sends the history to a base URL, and adds the model's turn and the tool's results to it.
"""

import json
from dataclasses import dataclass
from typing import Any

import anthropic
import botocore.config
import botocore.session
import openai
from google import genai
from google.genai import types

SYSTEM, FORECAST = "Be kind.", "Sunny."
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
WEATHER: Any = {"name": "weather", "description": "The forecast."}


@dataclass
class Step:
    text: str
    calls: list[tuple[str, Any]]
    tokens: tuple[int | None, int | None]


class Chat:
    def __init__(self, streamed: bool) -> None:
        self.streamed = streamed
        self.history: list[Any] = []

    def say(self, text: str) -> None:
        self.history.append({"role": "user", "content": text})

    def step(self, url: str) -> Step:
        api = openai.OpenAI(base_url=f"{url}/v1", api_key="key", max_retries=0).chat.completions
        request: Any = {
            "model": "m",
            "messages": [{"role": "system", "content": SYSTEM}, *self.history],
            "tools": [
                {"type": "function", "function": WEATHER | {"parameters": SCHEMA, "strict": True}}
            ],
        }
        if self.streamed:
            with api.stream(**request, stream_options={"include_usage": True}) as stream:
                response: Any = stream.get_final_completion()
        else:
            response = api.create(**request)
        message, usage = response.choices[0].message, response.usage
        calls = message.tool_calls or []
        assert message.role == "assistant"
        self.history.append(message)
        self.history += [
            {"role": "tool", "tool_call_id": it.id, "content": FORECAST} for it in calls
        ]
        called = [(it.function.name, json.loads(it.function.arguments)) for it in calls]
        return Step(message.content or "", called, (usage.prompt_tokens, usage.completion_tokens))


class Responses(Chat):
    previous: str | None = None

    def step(self, url: str) -> Step:
        api = openai.OpenAI(base_url=f"{url}/v1", api_key="key", max_retries=0).responses
        tools = [WEATHER | {"type": "function", "parameters": SCHEMA, "strict": False}]
        request: Any = {"model": "m", "instructions": SYSTEM, "input": self.history, "tools": tools}
        request["previous_response_id"] = self.previous
        if self.streamed:
            with api.stream(**request) as stream:
                numbers = [event.sequence_number for event in stream]
                assert numbers == list(range(len(numbers)))
                response: Any = stream.get_final_response()
        else:
            response = api.create(**request)
        assert [tool.name for tool in response.tools] == ["weather"]
        assert response.previous_response_id == self.previous
        self.keep(response)
        calls = [item for item in response.output if item.type == "function_call"]
        result = {"type": "function_call_output", "output": FORECAST}
        self.history += [result | {"call_id": it.call_id} for it in calls]
        called = [(it.name, json.loads(it.arguments)) for it in calls]
        return Step(
            response.output_text,
            called,
            (response.usage.input_tokens, response.usage.output_tokens),
        )

    def keep(self, response: Any) -> None:
        self.history += response.output


class ChainedResponses(Responses):
    def keep(self, response: Any) -> None:
        self.previous, self.history = response.id, []


class Anthropic(Chat):
    def step(self, url: str) -> Step:
        api = anthropic.Anthropic(base_url=url, api_key="key", max_retries=0).messages
        request: Any = {"model": "m", "max_tokens": 99, "system": SYSTEM, "messages": self.history}
        request["tools"] = [WEATHER | {"input_schema": SCHEMA}]
        if self.streamed:
            with api.stream(**request) as stream:
                response: Any = stream.get_final_message()
        else:
            response = api.create(**request)
        self.history.append({"role": "assistant", "content": response.content})
        calls = [block for block in response.content if block.type == "tool_use"]
        if calls:
            results = [
                {"type": "tool_result", "tool_use_id": it.id, "content": FORECAST} for it in calls
            ]
            self.history.append({"role": "user", "content": results})
        text = "".join(block.text for block in response.content if block.type == "text")
        tokens = (response.usage.input_tokens, response.usage.output_tokens)
        return Step(text, [(it.name, it.input) for it in calls], tokens)


class Gemini(Chat):
    def say(self, text: str) -> None:
        self.next: Any = text

    def step(self, url: str) -> Step:
        client = genai.Client(api_key="key", http_options=types.HttpOptions(base_url=url))
        tools = [{"function_declarations": [WEATHER | {"parameters_json_schema": SCHEMA}]}]
        config: Any = {"system_instruction": SYSTEM, "tools": tools}
        chat = client.chats.create(model="m", config=config, history=self.history)
        chunks: Any = (
            list(chat.send_message_stream(self.next))
            if self.streamed
            else [chat.send_message(self.next)]
        )
        self.history = chat.get_history(curated=True)
        parts = [part for chunk in chunks for part in chunk.parts]
        calls = [(it.function_call.name, it.function_call.args) for it in parts if it.function_call]
        self.next = [
            types.Part.from_function_response(name=name, response={"output": FORECAST})
            for name, _ in calls
        ]
        usage = chunks[-1].usage_metadata
        return Step(
            "".join(part.text or "" for part in parts),
            calls,
            (usage.prompt_token_count, usage.candidates_token_count),
        )


class Converse(Chat):
    def add_key(self, request: Any, **_: object) -> None:
        """By itself, botocore sends a bearer token only over HTTPS."""
        request.headers["authorization"] = "Bearer key"

    def say(self, text: str) -> None:
        self.history.append({"role": "user", "content": [{"text": text}]})

    def step(self, url: str) -> Step:
        config = botocore.config.Config(
            region_name="us-east-1", signature_version=botocore.UNSIGNED
        )
        api = botocore.session.Session().create_client(
            "bedrock-runtime", endpoint_url=url, config=config
        )
        api.meta.events.register("before-send", self.add_key)
        tools = {"tools": [{"toolSpec": WEATHER | {"inputSchema": {"json": SCHEMA}}}]}
        request = {
            "modelId": "m",
            "system": [{"text": SYSTEM}],
            "messages": self.history,
            "toolConfig": tools,
        }
        if self.streamed:
            content, usage = self.gather(api.converse_stream(**request)["stream"])
        else:
            response = api.converse(**request)
            content, usage = response["output"]["message"]["content"], response["usage"]
        self.history.append({"role": "assistant", "content": content})
        calls = [block["toolUse"] for block in content if "toolUse" in block]
        if calls:
            results = [
                {"toolUseId": it["toolUseId"], "content": [{"text": FORECAST}]} for it in calls
            ]
            self.history.append({"role": "user", "content": [{"toolResult": it} for it in results]})
        text = "".join(block.get("text", "") for block in content)
        return Step(
            text,
            [(it["name"], it["input"]) for it in calls],
            (usage["inputTokens"], usage["outputTokens"]),
        )

    def gather(self, events: Any) -> tuple[list[Any], Any]:
        content: list[Any] = []
        call, written, usage = None, "", None
        for name, event in (pair for union in events for pair in union.items()):
            assert event.get("contentBlockIndex", len(content)) == len(content)
            if name == "contentBlockStart":
                call = event["start"]["toolUse"]
            elif name == "contentBlockDelta":
                written += event["delta"]["toolUse"]["input"] if call else event["delta"]["text"]
            elif name == "contentBlockStop":
                content.append(
                    {"toolUse": call | {"input": json.loads(written)}}
                    if call
                    else {"text": written}
                )
                call, written = None, ""
            elif name == "metadata":
                usage = event["usage"]
        return content, usage


CLIENTS = [Chat, Responses, ChainedResponses, Anthropic, Gemini, Converse]
