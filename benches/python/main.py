"""The Python package beside its peers and the SDKs. `benches/python/run` installs and runs this."""

import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import inputs
import middlewares
import skillbelt
from anthropic import Anthropic
from openai import OpenAI
from skillbelt import Skill

PEERS = Path(__file__).parents[1] / "peers/peers.py"


def medians(runs: int, *jobs: Callable[[], object]) -> list[float]:
    """The jobs take turns, after one run each that isn't counted."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(runs + 1):
        for job, own in zip(jobs, times):
            start = time.perf_counter()
            job()
            own.append(time.perf_counter() - start)
    return [median(own[1:]) for own in times]


def shown(seconds: float) -> str:
    return f"{seconds * 1e6:.3g} µs" if seconds < 1e-3 else f"{seconds * 1e3:.3g} ms"


def row(job: str, ours: float, peer: str, theirs: float) -> None:
    print(f"| {job} | {shown(ours)} | {peer} | {shown(theirs)} | **{theirs / ours:.1f}x** |")


def printed(*arguments: str | Path) -> str:
    return subprocess.check_output([sys.executable, *arguments], text=True)


def warm_task(real: list[Skill], work: Path) -> None:
    skill = inputs.typical(real)
    name, file = inputs.write([skill, *real], 10, work / "ten")[0], next(iter(inputs.files(skill)))
    printed("-m", "skillbelt", "build", "--source", work / "ten", "--out", work / "site")
    with inputs.server(work / "site") as url:
        skills = skillbelt.load(source=url)

        def task() -> None:
            with skills.toolkit() as toolkit:
                toolkit.activate(name).read(file)

        [ours] = medians(20_000, task)
        theirs = float(printed(PEERS, "warm", url, name, file, ""))
    row("A warm task", ours, "Remote Skills SDK, `MemoryCache`", theirs)


def first_request(real: list[Skill], work: Path) -> None:
    names = inputs.write(real, 1000, folder := work / "thousand")

    def ours(has_note: bool) -> None:
        with skillbelt.load(source=folder) as skills, skills.toolkit() as toolkit:
            assert toolkit.system_prompt and toolkit.tool_definitions("openai-chat")
            if has_note:
                toolkit.note("Review this pull request for security problems.")

    def theirs() -> None:
        assert names[-1] in middlewares.deep_request(str(folder))[0]

    whole, part, peer = medians(11, partial(ours, True), partial(ours, False), theirs)
    row("Open 1,000 skills and prepare a request", whole, "deepagents", peer)
    row("The same without the message's note", part, "deepagents", peer)


def imports() -> None:
    def took(module: str) -> float:
        code = f"from time import perf_counter as now; t = now(); import {module}; print(now() - t)"
        return median(float(printed("-c", code)) for _ in range(11))

    row("`import skillbelt`", took("skillbelt"), "`import openai`", took("openai"))


def wrapped_calls(real: list[Skill], work: Path) -> None:
    text = " ".join(skill.instructions for skill in real)
    skills, numbers = skillbelt.load(source=work / "ten"), count()

    def conversation(create: Callable[..., object], model: str, size: int, turns: int) -> list[Any]:
        """Holds one, so that the ledger knows it as it would an application's."""
        messages: list[Any] = []
        for start in range(0, size, step := size // turns):
            messages.append({"role": "user", "content": text[start : start + step]})
            create(model=model, messages=messages, max_tokens=1024)
            messages.append({"role": "assistant", "content": "Done."})
        return messages

    def call(create: Callable[..., object], model: str, messages: list[Any]) -> None:
        last = {"role": "user", "content": f"What about order {next(numbers)}?"}
        create(model=model, messages=[*messages, last], max_tokens=1024)

    print("\n| Request | SDK | Alone | Wrapped | Added |\n|---|---|--:|--:|--:|")
    with inputs.server(work) as url:
        clients: list[tuple[Any, Callable[[Any], Any], str]] = [
            (Anthropic(base_url=url, api_key="-"), lambda it: it.messages, "claude-opus-4-7"),
            (OpenAI(base_url=f"{url}/v1", api_key="-"), lambda it: it.chat.completions, "gpt-4o"),
        ]
        for label, size, turns, runs in [("2 KB", 2000, 1, 1000), ("1 MB", 10**6, 100, 100)]:
            for client, api, model in clients:
                both = [api(client).create, api(skills.wrap(client)).create]
                messages = conversation(both[1], model, size, turns)
                alone, wrapped = medians(runs, *(partial(call, it, model, messages) for it in both))
                print(
                    f"| {label} | {type(client).__name__} | {shown(alone)} | {shown(wrapped)} "
                    f"| **{wrapped / alone - 1:.0%}** |"
                )


def main(folder: str) -> None:
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as temporary:
        work = Path(temporary)
        os.environ["SKILLBELT_CACHE_DIR"] = str(work / "cache")
        real = inputs.real_skills(folder)
        print("| Job | skillbelt | Peer | Its time | Ratio |\n|---|--:|---|--:|--:|")
        warm_task(real, work)
        first_request(real, work)
        imports()
        wrapped_calls(real, work)


main(*sys.argv[1:])
