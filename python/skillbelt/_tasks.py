"""Awaiting a native task."""

from __future__ import annotations

from functools import partial
from typing import TypeVar

from ._native import Task

T = TypeVar("T")


async def finish(task: Task[T]) -> T:
    """Polls `task` from the running event loop. Cancelling this drops its work."""
    import asyncio  # It would double the time that `import skillbelt` takes.

    woken = asyncio.Event()
    wake = partial(asyncio.get_running_loop().call_soon_threadsafe, woken.set)
    try:
        while (done := task.poll(wake)) is None:
            await woken.wait()
            woken.clear()
        return done[0]
    finally:
        task.cancel()
