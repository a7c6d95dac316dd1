"""The stand-in's five APIs. Each reads a request into atoms, which leave out what providers don't
count as a change, and writes a turn that costs 100 tokens in and 10 out."""

import base64
import json
import struct
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
# ("system" | "user" | "text" | "seal", text), ("call", [id, name, arguments]) or ("result", [id, text])
Atom = tuple[str, Any]
Kept = dict[str, list[Atom]]


@dataclass
class Said:
    number: int
    text: str
    calls: list[tuple[str, str, Json]]

    @property
    def seal(self) -> str:
        return base64.b64encode(b"seal%08d" % self.number).decode()


def blocks(content: Any) -> list[Json]:
    return [{"text": content}] if isinstance(content, str) else content or []


def text_of(content: Any) -> str:
    return "".join(block.get("text", "") for block in blocks(content))


def spoken(role: str, content: Any) -> list[Atom]:
    kind = {"assistant": "text", "model": "text", "user": "user"}.get(role, "system")
    return [(kind, block["text"]) for block in blocks(content) if block.get("text")]


def pieces(text: str) -> list[str]:
    return [text[at : at + 9] for at in range(0, len(text), 9)]


def sse(data: Json) -> bytes:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


class Dialect(ABC):
    stream_type = "text/event-stream"

    @abstractmethod
    def read(self, request: Json, kept: Kept) -> tuple[list[Json], list[Atom]]:
        """The tools, and the conversation."""

    @abstractmethod
    def write(self, said: Said, request: Json) -> Json: ...

    @abstractmethod
    def said_in(self, response: Json, kept: Kept) -> list[Atom]: ...

    @abstractmethod
    def stream(self, response: Json, request: Json) -> Iterator[bytes]: ...


class Chat(Dialect):
    def atoms(self, message: Json) -> list[Atom]:
        if message["role"] == "tool":
            return [("result", [message["tool_call_id"], text_of(message["content"])])]
        calls = [(call["id"], call["function"]) for call in message.get("tool_calls") or []]
        return spoken(message["role"], message.get("content")) + [
            ("call", [id, call["name"], json.loads(call["arguments"])]) for id, call in calls
        ]

    def read(self, request: Json, kept: Kept) -> tuple[list[Json], list[Atom]]:
        tools = [tool["function"] for tool in request.get("tools", [])]
        return tools, [atom for message in request["messages"] for atom in self.atoms(message)]

    def write(self, said: Said, request: Json) -> Json:
        message: Json = {"role": "assistant", "content": said.text or None}
        for id, name, arguments in said.calls:
            function = {"name": name, "arguments": json.dumps(arguments)}
            message.setdefault("tool_calls", []).append(
                {"id": id, "type": "function", "function": function}
            )
        reason = "tool_calls" if said.calls else "stop"
        return {
            "id": f"chatcmpl-{said.number}",
            "object": "chat.completion",
            "created": said.number,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        }

    def said_in(self, response: Json, kept: Kept) -> list[Atom]:
        return self.atoms(response["choices"][0]["message"])

    def stream(self, response: Json, request: Json) -> Iterator[bytes]:
        [choice] = response["choices"]
        base = response | {"object": "chat.completion.chunk", "usage": None}
        deltas: list[Json] = [{"role": "assistant", "content": ""}]
        deltas += [{"content": piece} for piece in pieces(choice["message"]["content"] or "")]
        for index, call in enumerate(choice["message"].get("tool_calls", [])):
            parts = [call | {"function": call["function"] | {"arguments": ""}}]
            parts += [
                {"function": {"arguments": it}} for it in pieces(call["function"]["arguments"])
            ]
            deltas += [{"tool_calls": [part | {"index": index}]} for part in parts]
        for delta in [*deltas, {}]:
            reason = None if delta else choice["finish_reason"]
            yield sse(base | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})
        if request.get("stream_options", {}).get("include_usage"):
            yield sse(base | {"choices": [], "usage": response["usage"]})
        yield b"data: [DONE]\n\n"


class Responses(Dialect):
    def atoms(self, item: Json, kept: Kept) -> list[Atom]:
        match item.get("type", "message"):
            case "message":
                return spoken(item["role"], item["content"])
            case "item_reference":
                return kept[item["id"]]
            case "reasoning":
                return [("seal", item["encrypted_content"])]
            case "function_call":
                return [("call", [item["call_id"], item["name"], json.loads(item["arguments"])])]
            case "function_call_output":
                return [("result", [item["call_id"], text_of(item["output"])])]
        return []

    def read(self, request: Json, kept: Kept) -> tuple[list[Json], list[Atom]]:
        items = request["input"]
        items = [{"role": "user", "content": items}] if isinstance(items, str) else items
        earlier = kept[previous] if (previous := request.get("previous_response_id")) else []
        return request.get("tools", []), earlier + [
            it for item in items for it in self.atoms(item, kept)
        ]

    def write(self, said: Said, request: Json) -> Json:
        number, done = said.number, {"status": "completed"}
        output: list[Json] = [
            {
                "type": "reasoning",
                "id": f"rs_{number}",
                "summary": [],
                "encrypted_content": said.seal,
            }
        ]
        if said.text:
            content = [{"type": "output_text", "text": said.text, "annotations": []}]
            message = {"type": "message", "id": f"msg_{number}", "role": "assistant"}
            output.append(message | done | {"content": content})
        for id, name, arguments in said.calls:
            call = {"call_id": id, "name": name, "arguments": json.dumps(arguments)}
            output.append({"type": "function_call", "id": f"fc_{id}"} | done | call)
        details = {
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        return done | {
            "id": f"resp_{number}",
            "object": "response",
            "created_at": number,
            "model": request["model"],
            "output": output,
            "parallel_tool_calls": True,
            "previous_response_id": request.get("previous_response_id"),
            "store": request.get("store", True),
            "tool_choice": "auto",
            "tools": request.get("tools", []),
            "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110} | details,
        }

    def said_in(self, response: Json, kept: Kept) -> list[Atom]:
        kept |= {item["id"]: self.atoms(item, kept) for item in response["output"]}
        return [atom for item in response["output"] for atom in kept[item["id"]]]

    def events(self, response: Json) -> Iterator[tuple[str, Json]]:
        yield (
            "created",
            {"response": response | {"status": "in_progress", "output": [], "usage": None}},
        )
        for index, item in enumerate(response["output"]):
            at = {"output_index": index, "item_id": item["id"]}
            blanks: Json = {"message": {"content": []}, "function_call": {"arguments": ""}}
            yield "output_item.added", at | {"item": item | blanks.get(item["type"], {})}
            for piece in pieces(item.get("arguments", "")):
                yield "function_call_arguments.delta", at | {"delta": piece}
            for part in item.get("content", []):
                within = at | {"content_index": 0, "logprobs": []}
                yield "content_part.added", within | {"part": part | {"text": ""}}
                for piece in pieces(part["text"]):
                    yield "output_text.delta", within | {"delta": piece}
                yield "output_text.done", within | {"text": part["text"]}
            yield "output_item.done", at | {"item": item}
        yield "completed", {"response": response}

    def stream(self, response: Json, request: Json) -> Iterator[bytes]:
        for number, (name, event) in enumerate(self.events(response)):
            yield sse({"type": f"response.{name}", "sequence_number": number} | event)


class Anthropic(Dialect):
    def atoms(self, message: Json) -> Iterator[Atom]:
        for block in blocks(message["content"]):
            match block.get("type"):
                case "thinking":
                    yield "seal", block["signature"]
                case "tool_use":
                    yield "call", [block["id"], block["name"], block["input"]]
                case "tool_result":
                    yield "result", [block["tool_use_id"], text_of(block["content"])]
                case _:
                    yield from spoken(message["role"], [block])

    def read(self, request: Json, kept: Kept) -> tuple[list[Json], list[Atom]]:
        tools = [tool | {"cache_control": None} for tool in request.get("tools", [])]
        said = [atom for message in request["messages"] for atom in self.atoms(message)]
        return tools, spoken("system", request.get("system")) + said

    def write(self, said: Said, request: Json) -> Json:
        content: list[Json] = [{"type": "thinking", "thinking": "Hm.", "signature": said.seal}]
        content += [{"type": "text", "text": said.text}] if said.text else []
        content += [
            {"type": "tool_use", "id": id, "name": name, "input": input}
            for id, name, input in said.calls
        ]
        return {
            "id": f"msg_{said.number}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": content,
            "stop_reason": "tool_use" if said.calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 100, "output_tokens": 10},
        }

    def said_in(self, response: Json, kept: Kept) -> list[Atom]:
        return list(self.atoms(response))

    def stream(self, response: Json, request: Json) -> Iterator[bytes]:
        blank: Json = {
            "content": [],
            "stop_reason": None,
            "usage": {"input_tokens": 100, "output_tokens": 1},
        }
        yield sse({"type": "message_start", "message": response | blank})
        for index, block in enumerate(response["content"]):
            start: Json
            if block["type"] == "tool_use":
                start, parts = {"input": {}}, pieces(json.dumps(block["input"]))
                deltas = [{"type": "input_json_delta", "partial_json": it} for it in parts]
            else:
                keys = ["text"] if block["type"] == "text" else ["thinking", "signature"]
                start = dict.fromkeys(keys, "")
                deltas = [{"type": f"{key}_delta", key: block[key]} for key in keys]
            yield sse(
                {"type": "content_block_start", "index": index, "content_block": block | start}
            )
            for delta in deltas:
                yield sse({"type": "content_block_delta", "index": index, "delta": delta})
            yield sse({"type": "content_block_stop", "index": index})
        ending = {"stop_reason": response["stop_reason"], "stop_sequence": None}
        yield sse({"type": "message_delta", "delta": ending, "usage": {"output_tokens": 10}})
        yield sse({"type": "message_stop"})


class Gemini(Dialect):
    """Its calls have no ids, and the first of each turn is signed."""

    def atoms(self, content: Json) -> Iterator[Atom]:
        for part in content["parts"]:
            if seal := part.get("thoughtSignature"):
                yield "seal", seal
            if call := part.get("functionCall"):
                yield "call", [call["name"], call["name"], call["args"]]
            elif result := part.get("functionResponse"):
                yield "result", [result["name"], str(list(result["response"].values())[-1])]
            else:
                yield from spoken(content.get("role", "user"), [part])

    def read(self, request: Json, kept: Kept) -> tuple[list[Json], list[Atom]]:
        tools = [it for tool in request.get("tools", []) for it in tool["functionDeclarations"]]
        atoms = spoken("system", request.get("systemInstruction", {}).get("parts"))
        for atom in (atom for content in request["contents"] for atom in self.atoms(content)):
            # A client keeps each streamed chunk as a content of its own.
            if atom[0] == "text" and atoms[-1][0] == "text":
                atoms[-1] = ("text", atoms[-1][1] + atom[1])
            else:
                atoms.append(atom)
        return tools, atoms

    def write(self, said: Said, request: Json) -> Json:
        calls: list[Json] = [
            {"functionCall": {"name": name, "args": args}} for _, name, args in said.calls
        ]
        if calls:
            calls[0]["thoughtSignature"] = said.seal
        parts = ([{"text": said.text}] if said.text else []) + calls
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": 100,
                "candidatesTokenCount": 10,
                "totalTokenCount": 110,
            },
        }

    def said_in(self, response: Json, kept: Kept) -> list[Atom]:
        return list(self.atoms(response["candidates"][0]["content"]))

    def stream(self, response: Json, request: Json) -> Iterator[bytes]:
        [candidate] = response["candidates"]
        parts = candidate["content"]["parts"]
        *early, last = [{"text": it} for it in pieces(text_of(parts))] + [
            it for it in parts if "text" not in it
        ]
        for part in early:
            yield sse({"candidates": [{"content": {"role": "model", "parts": [part]}}]})
        yield sse(
            response | {"candidates": [candidate | {"content": {"role": "model", "parts": [last]}}]}
        )


class Converse(Dialect):
    stream_type = "application/vnd.amazon.eventstream"

    def atoms(self, message: Json) -> Iterator[Atom]:
        for block in message["content"]:
            if call := block.get("toolUse"):
                yield "call", [call["toolUseId"], call["name"], call["input"]]
            elif result := block.get("toolResult"):
                yield "result", [result["toolUseId"], text_of(result["content"])]
            else:
                yield from spoken(message["role"], [block])

    def read(self, request: Json, kept: Kept) -> tuple[list[Json], list[Atom]]:
        tools = [tool["toolSpec"] for tool in request.get("toolConfig", {}).get("tools", [])]
        said = [atom for message in request["messages"] for atom in self.atoms(message)]
        return tools, spoken("system", request.get("system")) + said

    def write(self, said: Said, request: Json) -> Json:
        content: list[Json] = [{"text": said.text}] if said.text else []
        content += [
            {"toolUse": {"toolUseId": id, "name": name, "input": input}}
            for id, name, input in said.calls
        ]
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": "tool_use" if said.calls else "end_turn",
            "usage": {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110},
            "metrics": {"latencyMs": 1},
        }

    def said_in(self, response: Json, kept: Kept) -> list[Atom]:
        return list(self.atoms(response["output"]["message"]))

    def event(self, name: str, payload: Json) -> bytes:
        fields = {
            ":event-type": name,
            ":content-type": "application/json",
            ":message-type": "event",
        }
        headers = b"".join(
            bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
            for key, value in fields.items()
        )
        data = json.dumps(payload).encode()
        prelude = struct.pack(">II", len(headers) + len(data) + 16, len(headers))
        message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + data
        return message + struct.pack(">I", zlib.crc32(message))

    def stream(self, response: Json, request: Json) -> Iterator[bytes]:
        yield self.event("messageStart", {"role": "assistant"})
        for index, block in enumerate(response["output"]["message"]["content"]):
            at: Json = {"contentBlockIndex": index}
            deltas: list[Json] = [{"text": piece} for piece in pieces(block.get("text", ""))]
            if call := block.get("toolUse"):
                start = {"toolUse": {"toolUseId": call["toolUseId"], "name": call["name"]}}
                yield self.event("contentBlockStart", at | {"start": start})
                deltas = [{"toolUse": {"input": it}} for it in pieces(json.dumps(call["input"]))]
            for delta in deltas:
                yield self.event("contentBlockDelta", at | {"delta": delta})
            yield self.event("contentBlockStop", at)
        yield self.event("messageStop", {"stopReason": response["stopReason"]})
        yield self.event("metadata", {key: response[key] for key in ["usage", "metrics"]})


def dialect_at(path: str) -> Dialect | None:
    endings: dict[str, Dialect] = {
        "/chat/completions": Chat(),
        "/responses": Responses(),
        "/messages": Anthropic(),
        "generatecontent": Gemini(),
        "/converse": Converse(),
        "/converse-stream": Converse(),
    }
    path = path.split("?")[0].lower()
    return next((dialect for ending, dialect in endings.items() if path.endswith(ending)), None)
