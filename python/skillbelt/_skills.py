"""Loading a config, and the handle that a process keeps."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeVar

from . import _native
from ._native import Skill
from ._tasks import finish
from ._toolkit import Toolkit
from ._types import Event, SkillbeltError, Trigger
from ._wrap import wrap

StrPath = str | os.PathLike[str]
Allow = Callable[[Skill, Trigger], bool | str]
Observe = Callable[[Event], object]
Client = TypeVar("Client")

DEFAULT_CONFIG = "skillbelt.yaml"


def load(
    config: StrPath | Mapping[str, object] | None = None,
    *,
    agent: str | None = None,
    source: StrPath | Sequence[StrPath] | None = None,
    cache_dir: StrPath | None = None,
    lock_file: StrPath | None = None,
    ledger: Literal["cache", "memory"] = "cache",
) -> Skills:
    """Reads and checks the config. No source is contacted until a conversation needs it.

    Args:
        config: A config file, or its content. The default is `skillbelt.yaml`, if there is one.
        agent: Whose skills, eager list and budget to use. Without one, every skill is lazy.
        source: A configured name, a folder or a URL, or several, instead of the config's.
        cache_dir: Where downloads are kept.
        lock_file: What `skillbelt lock` wrote, to offer exactly those releases.
        ledger: Where `wrap` keeps the skill rounds, which hold conversation text.
    """
    if ledger not in ("cache", "memory"):
        raise ValueError(f"`ledger` is 'cache' or 'memory', not {ledger!r}")
    if config is None and os.path.exists(DEFAULT_CONFIG):
        config = DEFAULT_CONFIG
    file, text = None, None
    if isinstance(config, Mapping):
        text = json.dumps(dict(config), default=os.fspath, ensure_ascii=False)
    elif config is not None:
        file = _absolute(config)
    sources = [source] if isinstance(source, str | os.PathLike) else source or []
    cache = None if cache_dir is None else _absolute(cache_dir)
    specs = list(map(_spec, sources))
    configured = config.get("sources") if isinstance(config, Mapping) else file
    identity = json.dumps([configured, specs or file or os.getcwd()], default=os.fspath)
    native = _native.Agent(file, text, specs, cache, ledger == "cache", identity)
    return Skills(native, _Options(agent, lock=None if lock_file is None else _lock(lock_file)))


class _Options(NamedTuple):
    agent: str | None = None
    scope: str | None = None
    lock: str | None = None
    allow: Allow | None = None
    observe: Observe | None = None


class Skills:
    """An agent's skills, from `load`. Keep one for the process: threads and forks can share it."""

    def __init__(self, native: _native.Agent, options: _Options) -> None:
        agent, scope, lock, allow, observe = self._options = options
        refusal = None if allow is None else _refusal(allow)
        observer = None if observe is None else _observer(observe)
        self._native = native.choose(agent, scope, lock, refusal, observer)

    def with_options(
        self,
        *,
        agent: str | None = None,
        scope: str | None = None,
        allow: Allow | None = None,
        observe: Observe | None = None,
    ) -> Skills:
        """The same config and cache, with these options replaced.

        Args:
            agent: Another agent of the config.
            scope: The tenant whose skills to ask the sources for.
            allow: Asked before any of a skill reaches the model. `True` allows it, and `False` or
                a reason for the model refuses it.
            observe: Told of every delivery.
        """
        given = _Options(agent, scope, None, allow, observe)
        options = (old if new is None else new for old, new in zip(self._options, given))
        return Skills(self._native, _Options._make(options))

    def wrap(self, client: Client) -> Client:
        """A copy of an `openai` or `anthropic` client, sync or async, whose model has the skills.

        You see no skill tools or rounds: send and keep your history as you did.
        """
        return wrap(client, self._native)

    def toolkit(self, *, resume: str | None = None) -> Toolkit:
        """Begins a conversation on today's skills, or goes on with that of a `Toolkit.snapshot`."""
        return Toolkit(self._native.toolkit(resume).wait())

    async def atoolkit(self, *, resume: str | None = None) -> Toolkit:
        """`toolkit`, for asyncio."""
        return Toolkit(await finish(self._native.toolkit(resume)))

    def close(self) -> None:
        """Ends the use of this `load`, under any options. Toolkits that are open go on working."""
        self._native.close()
        _native.flush()

    def __enter__(self) -> Skills:  # noqa: PYI034
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Skills:  # noqa: PYI034
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


def _absolute(path: StrPath) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _spec(source: StrPath) -> str:
    return source if isinstance(source, str) and source[:1] not in (".", "~") else _absolute(source)


def _lock(file: StrPath) -> str:
    try:
        with open(_absolute(file), encoding="utf-8") as lock:
            return lock.read()
    except (OSError, UnicodeError) as error:
        message = f"{file}: {error}; `skillbelt lock` writes it"
        raise SkillbeltError(message, "configuration_invalid") from error


def _refusal(allow: Allow) -> Callable[[Skill, Trigger], str | None]:
    def refusal(skill: Skill, trigger: Trigger) -> str | None:
        verdict = allow(skill, trigger)
        if isinstance(verdict, bool):
            return None if verdict else "it isn't allowed here"
        if isinstance(verdict, str):
            return verdict
        raise TypeError(f"`allow` must return True, False or a reason, not {verdict!r}")

    return refusal


def _observer(observe: Observe) -> Callable[[Skill, Trigger, str | None, int], None]:
    def observer(skill: Skill, trigger: Trigger, path: str | None, tokens: int) -> None:
        try:
            outcome = observe(Event(skill, trigger, path, tokens))
        except Exception:
            # The delivery has been recorded, so failing it now would lose it for good.
            logging.getLogger("skillbelt").exception("`observe` raised")
            return
        if hasattr(outcome, "cr_await"):
            raise TypeError("`observe` is never awaited; make it a plain function")

    return observer
