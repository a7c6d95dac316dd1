"""Times Studio's API over HTTP, on a folder and on a library of 1,000 and of 10,000 skills.

    SKILLBELT_TEST_SKILLS=DIR python3 benches/studio.py target/release/skillbelt

The skills are those in DIR, repeated under new names.
"""

import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

RUNS = 15
# Seconds between one kind of request and the next, as a person would take.
PAUSE = 1
NAME = re.compile(rb"^name: *([a-z0-9-]{1,50})$", re.MULTILINE)
QUERIES = ["pdf", "review a pull request", "deploy to kubernetes", "test", "write a blog post"]
NEW_SKILL = "---\nname: {}\ndescription: A new one.\n---\nText.\n"


def fill(folder: Path, count: int) -> list[str]:
    files = sorted(Path(os.environ["SKILLBELT_TEST_SKILLS"]).rglob("SKILL.md"))
    texts = [
        (match[1].decode(), match.string) for f in files if (match := NAME.search(f.read_bytes()))
    ]
    names = []
    for number, (name, text) in zip(range(count), itertools.cycle(texts)):
        names.append(f"{name}-{number}")
        (folder / names[-1]).mkdir(parents=True)
        renamed = NAME.sub(f"name: {names[-1]}".encode(), text, count=1)
        (folder / names[-1] / "SKILL.md").write_bytes(renamed)
    return names


def measure(link: str, names: list[str]) -> dict[str, str]:
    address, token = link.split("#token=")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path: str, body: object = None) -> bytes:
        headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{address}api/{path}", data, headers)
        with opener.open(request) as response:
            return bytes(response.read())

    def plan(run: int) -> bytes:
        settings = {"enabled": True, "sources": [], "eager": [names[run]], "search_only": []}
        return ask("plan", {"agent": "a", "settings": settings})

    def edit(path: str, run: int) -> bytes:
        files = {"SKILL.md": NEW_SKILL.format(f"new-{run}")}
        return ask(path, {"source": "default", "files": files})

    def search(run: int) -> bytes:
        return ask(f"skills?reuse=true&query={QUERIES[run % len(QUERIES)].replace(' ', '+')}")

    requests: dict[str, Callable[[int], bytes]] = {
        "Open the list": lambda _: ask("skills"),
        "Search": search,
        "Open a skill": lambda run: ask(f"skill?skill=default/{names[run]}"),
        "Plan after a chip": plan,
        "Check an edit": lambda run: edit("check", run),
        "Save a skill": lambda run: edit("skill", run),
    }
    results = {}
    for label, request in requests.items():
        time.sleep(PAUSE)
        times = []
        for run in range(RUNS + 1):
            started = time.perf_counter()
            request(run)
            times.append((time.perf_counter() - started) * 1000)
        results[label] = f"{statistics.median(times[1:]):.0f} ({times[0]:.0f})"
    return results


def run_on(binary: Path, kind: str, count: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as project:
        names = fill(Path(project, "skills" if kind == "folder" else "drafts"), count)
        command = [str(binary), "--json", "--cache-dir", "cache"]
        if kind == "library":
            push = [*command, "push", "drafts", "--to", "default", "--skip-invalid"]
            subprocess.run(push, cwd=project, check=True, capture_output=True)
        # A folder source rereads files that were changed moments ago.
        time.sleep(3)
        with subprocess.Popen([*command, "studio"], cwd=project, stdout=subprocess.PIPE) as studio:
            assert studio.stdout
            try:
                return measure(json.loads(studio.stdout.readline())["url"], names)
            finally:
                studio.kill()


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    cases = itertools.product(["folder", "library"], [1_000, 10_000])
    columns = {f"{kind}, {count:,}": run_on(binary, kind, count) for kind, count in cases}
    print(f"| Median of {RUNS} (first), in ms | {' | '.join(columns)} |")
    print("|---" * (len(columns) + 1) + "|")
    for label in next(iter(columns.values())):
        print(f"| {label} | {' | '.join(column[label] for column in columns.values())} |")


if __name__ == "__main__":
    main()
