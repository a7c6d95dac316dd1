"""Holds our reading of each recorded exchange against the SDK's, the turn that we would send back
against the next recorded request, and the fields of a streamed turn against those that its server
sends unstreamed. Fails on a difference that `explained.py` doesn't explain, and on an explanation
that nothing needs.

Usage: check.py EXCHANGES.json
"""

import json
import logging
import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import sdks
from explained import EXPLANATIONS, Difference

Exchange = dict[str, Any]
HISTORY = {"openai-responses": "input", "gemini": "contents"}
EMPTY = (None, "", [], {})
RESULTS = ("tool_result", "toolResult", "functionResponse", "function_call_output")


def compare(ours: Any, theirs: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """A field that is null or empty is as good as none."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in sorted(ours.keys() | theirs.keys()):
            yield from compare(ours.get(key), theirs.get(key), f"{path}.{key}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for mine, other in zip(ours, theirs, strict=True):
            yield from compare(mine, other, f"{path}[]")
    elif ours != theirs and any(value not in EMPTY for value in (ours, theirs)):
        yield path, ours, theirs


def readings(exchange: Exchange) -> Iterator[tuple[str, Any, Any]]:
    ours, theirs = exchange["ours"], sdks.read(exchange)
    if "error" in ours or theirs is None:
        yield from compare("error" in ours, theirs is None, "read.error")
        return
    usage = ours["usage"]
    mine = sdks.Reading(
        text=ours["text"],
        finished=not ours["cut_off"],
        input=usage["uncached"] + usage["cache_read"] + usage["cache_write"],
        output=usage["output"],
        cache_read=usage["cache_read"],
        cache_write=usage["cache_write"],
        calls=ours["calls"],
    )
    yield from compare(asdict(mine), asdict(theirs), "read")


def history(api: str, request: dict[str, Any]) -> list[Any]:
    messages = request.get(HISTORY.get(api, "messages"), [])
    return [{"role": "user", "content": messages}] if isinstance(messages, str) else messages


def spelled_out(value: Any, key: str = "") -> Any:
    """Undoes the choices that an API leaves to its clients: how arguments are spaced, and whether
    a lone text is a string or a part."""
    if key == "arguments" and isinstance(value, str):
        return sdks.call(None, "", value)["arguments"]
    if key == "content" and isinstance(value, str) and value:
        return [{"type": "text", "text": value}]
    if isinstance(value, dict):
        return {name: spelled_out(field, name) for name, field in value.items()}
    return [spelled_out(item) for item in value] if isinstance(value, list) else value


def models_turn(messages: list[Any]) -> list[Any]:
    """What comes before the first result, or the user's next words."""
    for at, message in enumerate(messages):
        if message.get("role") in ("user", "tool") or message.get("type") in RESULTS:
            return spelled_out(messages[:at])
    return spelled_out(messages)


def our_turn(exchange: Exchange) -> list[Any]:
    before = history(exchange["api"], json.loads(exchange["request"]))
    return models_turn(history(exchange["api"], exchange["ours"].get("next", {}))[len(before) :])


def turns(exchange: Exchange, following: Exchange) -> tuple[list[Any], list[Any]] | None:
    """Ours and the recorded one, if the server accepted a request that goes on from this one."""
    api, ours = exchange["api"], exchange["ours"]
    is_same = all(exchange[key] == following[key] for key in ("conversation", "api"))
    if not is_same or "error" in ours or following["status"] != 200:
        return None
    before, after = (history(api, json.loads(it["request"])) for it in (exchange, following))
    if len(after) <= len(before) or after[: len(before)] != before:
        return None
    return our_turn(exchange), models_turn(after[len(before) :])


def fields(value: Any, path: str) -> Iterator[str]:
    """Leaves out a call's arguments, which are the host's."""
    if isinstance(value, dict):
        for key in value.keys() - {"arguments", "args", "input"}:
            if value[key] not in EMPTY:
                yield f"{path}.{key}"
                yield from fields(value[key], f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from fields(item, f"{path}[]")


def origin(exchange: Exchange) -> tuple[str, str]:
    return exchange["conversation"].split("/")[0], exchange["api"]


def main() -> int:
    logging.disable()
    warnings.simplefilter("ignore")
    exchanges = json.loads(Path(sys.argv[1]).read_text())
    read: Counter[tuple[str, str]] = Counter()
    replayed: Counter[tuple[str, str]] = Counter()
    used: Counter[str] = Counter()
    unexplained = 0
    whole: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for exchange in exchanges:
        if not exchange["ours"].get("streamed"):
            whole[origin(exchange)].update(fields(our_turn(exchange), "streamed"))
    for exchange, following in zip(exchanges, exchanges[1:] + exchanges[:1], strict=True):
        server = origin(exchange)[0]
        found = list(readings(exchange))
        read[origin(exchange)] += 1
        if pair := turns(exchange, following):
            found += compare(*pair, "sent")
            replayed[origin(exchange)] += 1
        if known := whole[origin(exchange)]:
            extra = set(fields(our_turn(exchange), "streamed")) - known
            found += [(path, "present", None) for path in sorted(extra)]
        for path, ours, theirs in found:
            difference = Difference(server, path, ours, theirs, exchange)
            if why := next((it.why for it in EXPLANATIONS if it.covers(difference)), None):
                used[why] += 1
            else:
                unexplained += 1
                print(f"{exchange['conversation']}: {path}: {ours!r:.300} != {theirs!r:.300}")
    for (server, api), count in sorted(read.items()):
        print(f"{server:<11}{api:<17}{count:>4} read {replayed[server, api]:>4} sent back")
    for explanation in EXPLANATIONS:
        print(f"{used[explanation.why]:>4}  {explanation.why}")
    print(f"{read.total()} read, {replayed.total()} sent back, {unexplained} unexplained")
    return int(unexplained > 0 or not all(used[it.why] for it in EXPLANATIONS))


if __name__ == "__main__":
    sys.exit(main())
