"""The peers' side of the benchmark: runs one job, and prints its result as JSON.

Times are medians, in seconds. Imports and making the client are never counted.
"""

import asyncio
import json
import sys
import time
from collections.abc import Awaitable, Callable
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from remote_skills import Origin, RemoteSkills
from remote_skills.archive import verify_cached_archive
from remote_skills.cache import DiskCache, MemoryCache

RUNS = 7


def client(url: str, folder: str) -> RemoteSkills:
    """The SDK, with its cache in `folder`, or in memory if that is empty."""
    verify = verify_cached_archive
    return RemoteSkills(
        origins={"team": Origin(url, allow_loopback_http=True)},
        cache=DiskCache(folder, archive_verifier=verify)
        if folder
        else MemoryCache(archive_verifier=verify),
        # With a finer clock it asks for the catalog every time.
        clock=lambda: round(time.time(), 3),
    )


async def warm(url: str, name: str, file: str, folder: str) -> float:
    sdk, times = client(url, folder), []
    for _ in range(RUNS + 2):
        start = time.perf_counter()
        async with sdk.session("team") as session:
            await (await session.activate(name)).read(file)
        times.append(time.perf_counter() - start)
    return median(times[2:])


async def once(url: str, name: str, folder: str) -> dict[str, float]:
    sdk = client(url, folder)
    start = time.perf_counter()
    async with sdk.session("team") as session:
        opened = time.perf_counter()
        await session.activate(name)
        activate = time.perf_counter() - opened
    return {"activate": activate, "whole": time.perf_counter() - start}


async def cold(url: str, name: str) -> dict[str, float]:
    runs = []
    for _ in range(RUNS):
        with TemporaryDirectory() as folder:
            runs.append(await once(url, name, folder))
    return {key: median(run[key] for run in runs) for key in runs[0]}


async def first_open(url: str) -> float:
    times = []
    for _ in range(RUNS):
        with TemporaryDirectory() as folder:
            sdk, start = client(url, folder), time.perf_counter()
            async with sdk.session("team"):
                times.append(time.perf_counter() - start)
    return median(times)


async def listing(library: str, folder: str, expected: str) -> float:
    import middlewares

    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        found = await middlewares.count(library, folder)
        times.append(time.perf_counter() - start)
        assert found == int(expected), f"{library} found {found} skills"
    return median(times)


async def prompt(library: str, folder: str) -> tuple[str, list[Any]]:
    import middlewares

    return await middlewares.request(library, folder)


JOBS: dict[str, Callable[..., Awaitable[object]]] = {
    "warm": warm,
    "once": once,
    "cold": cold,
    "open": first_open,
    "list": listing,
    "prompt": prompt,
}


async def main(job: str, *arguments: str) -> None:
    print(json.dumps(await JOBS[job](*arguments)))


asyncio.run(main(*sys.argv[1:]))
