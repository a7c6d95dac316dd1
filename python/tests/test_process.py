"""Threads, forks, signals and cancellation, and the command."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import pytest
import skillbelt
from conftest import write_skill
from skillbelt import Skills

# A shell's background job ignores it, and so would all that the job starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

COMMAND = [sys.executable, "-m", "skillbelt"]


def test_threads_and_their_event_loops_share_skills(skills: Skills) -> None:
    shared = skills.with_options(allow=lambda *_: True, observe=lambda _: None)

    async def note(number: int) -> str:
        return await (await shared.atoolkit()).anote(f"Refund order {number}.")

    def work(number: int) -> str:
        return shared.toolkit().invoke("refunds") + asyncio.run(note(number))

    with ThreadPoolExecutor(16) as pool:
        [text] = set(pool.map(work, range(200)))
    assert "30 days" in text and "Refund an order" in text


def test_ctrl_c_from_a_thread_that_needs_the_gil_ends_a_wait(silent_origin: str) -> None:
    skills = skillbelt.load(source=silent_origin)
    with pytest.raises(KeyboardInterrupt) as raised:
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        skills.toolkit()
    assert raised.value.__context__ is None, "it went on until the origin timed out"


def test_the_event_loop_runs_during_a_wait_and_can_cancel_it(silent_origin: str) -> None:
    skills = skillbelt.load(source=silent_origin)
    for _ in range(2):
        with pytest.raises(asyncio.TimeoutError):
            asyncio.run(asyncio.wait_for(skills.atoolkit(), 0.2))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_goes_on_with_skills_but_not_a_toolkit(skills: Skills, folder: Path) -> None:
    toolkit = skills.toolkit()
    toolkit.invoke("refunds")
    write_skill(folder, "later", "Added since.", "Brand new.")
    if (child := os.fork()) == 0:
        try:
            signal.alarm(60)
            with pytest.raises(RuntimeError, match="before a fork"):
                toolkit.invoke("refunds")
            toolkit.close()
            assert "Brand new" in asyncio.run(skills.toolkit().ainvoke("later"))
            skills.close()
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert "30 days" in toolkit.invoke("refunds")
    assert "Brand new" in skills.toolkit().invoke("later")


def test_importing_brings_in_no_sdk_and_no_thread() -> None:
    check = (
        "import os, sys, skillbelt\n"
        "assert not {'asyncio', 'httpx', 'httpx2', 'openai', 'pydantic'} & set(sys.modules)\n"
        "assert sys.platform != 'linux' or len(os.listdir('/proc/self/task')) == 1"
    )
    subprocess.run([sys.executable, "-c", check], check=True)


def test_the_command_has_our_version_and_exit_status(folder: Path) -> None:
    version = subprocess.check_output([*COMMAND, "--version"], text=True)
    assert version.split() == ["skillbelt", skillbelt.__version__]
    plan = json.loads(subprocess.check_output([*COMMAND, "plan", "--json", "--source", folder]))
    assert set(plan.pop("load_tokens")) == {"refunds", "shipping"}
    assert plan == skillbelt.load(source=folder).toolkit().plan()
    failed = subprocess.run([*COMMAND, "show", "absent"], capture_output=True, check=False)
    assert failed.returncode == 1 and b"error[" in failed.stderr


def test_the_command_serves_until_ctrl_c(folder: Path) -> None:
    serve = [*COMMAND, "serve", "--port", "0", "--source", str(folder)]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().split()[-1]
            assert b"refunds" in urlopen(f"{url}/.well-known/agent-skills/index.json").read()
            assert "30 days" in skillbelt.load(source=url).toolkit().invoke("refunds")
            server.send_signal(signal.SIGINT)
            assert server.wait(30) in (0, -signal.SIGINT)
        finally:
            server.kill()


@pytest.mark.parametrize(
    "options", [{}, {"source": "skills"}, {"config": {"sources": {"default": "./skills"}}}]
)
def test_a_change_of_directory_changes_no_source(tmp_path: Path, options: dict[str, Any]) -> None:
    for place in "ab":
        write_skill(tmp_path / place / "skills", "tone", "How to write.", f"As in {place}.")
    os.chdir(tmp_path / "a")
    skills = skillbelt.load(**options)
    os.chdir(tmp_path / "b")
    assert "As in a." in skills.toolkit().invoke("tone")
