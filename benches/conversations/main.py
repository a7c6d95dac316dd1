"""What users pay: the tokens and rounds of ten-turn conversations, through each harness.

    pip install ./python --requirement benches/conversations/requirements.txt
    python benches/conversations/main.py FOLDER_OF_CATALOGS docs/tokens.svg

Each catalog is a folder with `skills.jsonl` (name, description, body) and `cases.jsonl` (query, skill,
fires). It prints a table, and draws the largest catalog's figures if it is given a file for that.
"""

import asyncio
import json
import random
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import tiktoken
from chart import draw
from harnesses import Harness, harnesses

from model import ScriptedModel, Skill, Turn, text

CONVERSATIONS = 20
# Four topics. Each opens with one of the catalog's own test prompts, and has these follow-ups.
FOLLOW_UPS = [["What should I watch out for?", "ok go on"], ["Can you make that shorter?"]] * 2
# The price of a token that is read from the prompt cache, and of one that is written to it.
CACHED, WRITTEN = 0.1, 1.25

Script = list[tuple[str, Skill]]


@cache
def count(segment: str) -> int:
    return len(tiktoken.get_encoding("o200k_base").encode_ordinary(segment))


def segments(request: dict[str, Any]) -> Iterator[str]:
    """The tools as compact JSON, then each message's text and calls."""
    yield json.dumps(request.get("tools", []), separators=(",", ":"))
    for message in request["messages"]:
        calls = (call["function"] for call in message.get("tool_calls") or [])
        yield text(message) + "".join(call["name"] + call["arguments"] for call in calls)


def lines(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text().split("\n") if line]


def read_skills(file: Path) -> dict[str, Skill]:
    def starts(row: dict[str, Any]) -> list[str]:
        return [line.strip()[:120] for line in row["body"].splitlines() if "<" not in line]

    rows = lines(file)
    shared = Counter(line for row in rows for line in set(starts(row)))

    def skill(row: dict[str, Any]) -> Skill:
        own = (line for line in starts(row) if line not in row["description"])
        mark = max(own, key=lambda line: (shared[line] == 1 and len(line) > 30, len(line)))
        return Skill(row["name"], row["description"], row["body"], mark)

    return {row["name"]: skill(row) for row in rows}


def scripts(skills: dict[str, Skill], cases: list[dict[str, Any]]) -> Iterator[Script]:
    prompts: dict[str, list[str]] = {}
    for case in cases:
        if case["fires"]:
            prompts.setdefault(case["skill"], []).append(case["query"])
    chance = random.Random(1)
    for _ in range(CONVERSATIONS):
        topics = zip(chance.sample(sorted(prompts), len(FOLLOW_UPS)), FOLLOW_UPS, strict=True)
        yield [
            (message, skills[name])
            for name, follow_ups in topics
            for message in [chance.choice(prompts[name]), *follow_ups]
        ]


async def measure(
    ask: Harness, model: ScriptedModel, all_scripts: list[Script]
) -> dict[str, float]:
    """Means over the conversations, which share one prompt cache."""
    cached: set[int] = set()
    rows = []
    for script in all_scripts:
        history: list[Any] = []
        turns = [Turn(message, skill) for message, skill in script]
        for model.turn in turns:
            history = await ask(history, model.turn.message)
        requests = [list(segments(request)) for turn in turns for request in turn.requests]
        cost = 0.0
        for request in requests:
            prefix = 0
            for segment in request:
                prefix = hash((prefix, segment))
                cost += count(segment) * (CACHED if prefix in cached else WRITTEN)
                cached.add(prefix)
        sizes = [sum(map(count, request)) for request in requests]
        row = {"first": sizes[0], "tokens": sum(sizes), "cost": cost}
        right = 100 * mean(turn.has_body for turn in turns)
        rows.append({**row, "rounds": len(requests) - len(turns), "right": right})
    return {key: mean(row[key] for row in rows) for key in rows[0]}


async def compare(catalog: Path, skills: dict[str, Skill]) -> dict[str, dict[str, float]]:
    all_scripts, model = list(scripts(skills, lines(catalog / "cases.jsonl"))), ScriptedModel()
    with TemporaryDirectory() as folder:
        for skill in skills.values():
            head = f"name: {skill.name}\ndescription: {json.dumps(skill.description)}"
            Path(folder, skill.name).mkdir()
            Path(folder, skill.name, "SKILL.md").write_text(f"---\n{head}\n---\n{skill.body}")
        every = harnesses(folder, model).items()
        return {name: await measure(ask, model, all_scripts) for name, ask in every}


async def main(catalogs: str, chart: str | None = None) -> None:
    print(
        "| Catalog | Harness | First request | Ten turns | With caching | Skill rounds | Right body |"
    )
    print("|---|---|--:|--:|--:|--:|--:|")
    results = {}
    for file in sorted(Path(catalogs).rglob("skills.jsonl")):
        skills = read_skills(file)
        results[len(skills)] = rows = await compare(file.parent, skills)
        label = f"{file.parent.name.replace('+', '/')}, {len(skills)} skills"
        for name, row in rows.items():
            tokens = " | ".join(f"{row[key]:,.0f}" for key in ("first", "tokens", "cost"))
            print(f"| {label} | {name} | {tokens} | {row['rounds']:.1f} | {row['right']:.0f}% |")
            label = ""
    if chart:
        title = f"A ten-turn conversation on {max(results)} skills, with a scripted model"
        Path(chart).write_text(draw(title, results[max(results)]))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
