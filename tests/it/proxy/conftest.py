"""The stand-in, and `skillbelt proxy` in front of it. SKILLBELT names the program."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from standin import StandIn

PROGRAM = str(Path(os.environ["SKILLBELT"]).resolve())
REFUNDS, NOTES = "Refund within 30 days.", "Gifts are exempt."


def write_skill(folder: Path, name: str, body: str) -> None:
    (folder / "skills" / name).mkdir(parents=True, exist_ok=True)
    text = f"---\nname: {name}\ndescription: About {name}.\n---\n{body}\n"
    (folder / "skills" / name / "SKILL.md").write_text(text)


def eventually(condition: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 30
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return outcome


class Proxy:
    def __init__(self, folder: Path, upstream: str, *options: str, **variables: str) -> None:
        self.file = folder / f"{time.monotonic_ns()}.log"
        with self.file.open("w") as log:
            self.process = subprocess.Popen(
                [PROGRAM, "proxy", "--upstream", upstream, "--port", "0", "--json", *options],
                cwd=folder,
                env={"HOME": str(folder), "SKILLBELT_CACHE_DIR": str(folder / "cache")} | variables,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        assert self.process.stdout
        line = self.process.stdout.readline()
        assert line, self.file.read_text()
        self.url: str = json.loads(line)["url"].replace("0.0.0.0", "127.0.0.1")

    def log(self, lines: int) -> list[Any]:
        """The log, once it has that many lines."""

        def read() -> list[Any]:
            found = [it for it in self.file.read_text().split("\n")[:-1] if it.startswith("{")]
            return [json.loads(it) for it in found] if len(found) >= lines else []

        return list(eventually(read))

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()


Start = Callable[..., Proxy]


@pytest.fixture
def model() -> Iterator[StandIn]:
    with StandIn() as stand_in:
        yield stand_in


@pytest.fixture
def start(tmp_path: Path, model: StandIn) -> Iterator[Start]:
    write_skill(tmp_path, "refunds", REFUNDS)
    (tmp_path / "skills/refunds/notes.md").write_text(NOTES)
    started: list[Proxy] = []

    def start_one(*options: str, upstream: str = model.url, **variables: str) -> Proxy:
        started.append(Proxy(tmp_path, upstream, *options, **variables))
        return started[-1]

    yield start_one
    for proxy in started:
        if proxy.process.returncode is None:
            proxy.kill()
