"""`Skills.wrap`: an HTTP client that drives the relay, in front of the SDK client's own.

All that is sent still goes through the original, with its proxies, pool, hooks and transport. The
SDK's retries, timeouts and exceptions sit above, and see one response for each request.
"""

from __future__ import annotations

import atexit
import sys
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, closing, contextmanager, suppress
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar, cast

from . import _native
from ._native import Agent, Trip
from ._tasks import finish
from ._types import SkillbeltError

if TYPE_CHECKING:
    from httpx2 import Request, Response

Client = TypeVar("Client")

atexit.register(_native.flush)


def wrap(client: Client, agent: Agent) -> Client:
    http = getattr(client, "_client", None)
    if isinstance(http, _Relayed):
        http = http.http
    for package in filter(None, map(sys.modules.get, ["httpx2", "httpx"])):
        if isinstance(http, package.Client | package.AsyncClient) and hasattr(client, "copy"):
            relayed = _relayed_class(package, isinstance(http, package.AsyncClient))
            return cast("Client", client.copy(http_client=relayed(http, agent, type(client))))
    raise TypeError(f"`wrap` takes an `openai` or `anthropic` client, not {type(client).__name__}")


@cache
def _relayed_class(package: ModuleType, is_async: bool) -> type[_Relayed]:
    """The SDKs check their client's class, which is of `httpx` or `httpx2`, and so do those."""
    if is_async:
        bases: tuple[type, ...] = (_AsyncClient, package.AsyncClient)
        rounds = type("Rounds", (_AsyncRounds, package.AsyncByteStream), {})
        transport = package.AsyncBaseTransport()
    else:
        bases = (_SyncClient, package.Client)
        rounds = type("Rounds", (_SyncRounds, package.SyncByteStream), {})
        transport = package.BaseTransport()
    return type("RelayedClient", bases, {"_rounds": rounds, "_no_transport": transport})


class _Relayed:
    """What the two clients share. Closing one leaves the original open."""

    is_closed: bool
    _no_transport: object

    def __init__(self, http: Any, agent: Agent, sdk: type) -> None:
        # With a transport of its own, it would load the certificates for nothing.
        options = {"transport": self._no_transport, "trust_env": False, "timeout": http.timeout}
        super().__init__(**options)
        self.http, self._agent, self._error = http, agent, _error_for(sdk)

    def build_request(self, *arguments: Any, **options: Any) -> Request:
        return cast("Request", self.http.build_request(*arguments, **options))

    def _open(self, request: Request) -> _native.Task[Trip | None] | None:
        if self.is_closed:
            raise RuntimeError("Cannot send a request, as the client has been closed.")
        path, headers = request.url.raw_path.decode(), request.headers
        if not _native.handles(request.method, path):
            return None
        if headers.get("authorization", "").startswith("AWS4-"):
            message = "a SigV4 signature covers the body, which `wrap` changes; use a bearer token"
            raise SkillbeltError(message, "configuration_invalid")
        return self._agent.open(path, headers.raw, request.content)


class _SyncClient(_Relayed):
    _rounds: type[_SyncRounds]

    def send(self, request: Request, *, stream: bool = False, **options: Any) -> Response:
        with _raising(self._error):
            trip = opening.wait() if (opening := self._open(request)) else None
        if not trip:
            return cast("Response", self.http.send(request, stream=stream, **options))
        response = self._rounds(self.http, trip, request, options).respond(self._error)
        if not stream:
            response.read()
        return response


class _AsyncClient(_Relayed):
    _rounds: type[_AsyncRounds]

    async def send(self, request: Request, *, stream: bool = False, **options: Any) -> Response:
        with _raising(self._error):
            trip = await finish(opening) if (opening := self._open(request)) else None
        if not trip:
            return cast("Response", await self.http.send(request, stream=stream, **options))
        response = await self._rounds(self.http, trip, request, options).respond(self._error)
        if not stream:
            await response.aread()
        return response


class _Rounds:
    """One request's rounds, which are also the stream of a streamed response."""

    _upstream: Response

    def __init__(self, http: Any, trip: Trip, request: Request, options: dict[str, Any]) -> None:
        self._http, self._trip, self._request, self._options = http, trip, request, options
        self._sent = 0

    def _next_request(self) -> Request:
        asked, body = self._request, self._trip.body()
        request = type(asked)(
            "POST", asked.url, headers=asked.headers, content=body, extensions=asked.extensions
        )
        request.headers["content-length"] = str(len(body))
        # A server would answer a repeated key with the first round's response.
        if self._sent and "idempotency-key" in request.headers:
            request.headers["idempotency-key"] += f"-{self._sent}"
        self._sent += 1
        return request

    def _whole(self, content: bytes) -> Response:
        if content == self._upstream.content:
            return self._upstream
        response = self._instead(content=content)
        with suppress(RuntimeError):  # A mock's response has no time.
            response.elapsed = self._upstream.elapsed
        return response

    def _instead(self, **body: Any) -> Response:
        upstream, headers = self._upstream, self._upstream.headers.copy()
        for name in ("content-length", "content-encoding", "transfer-encoding"):
            headers.pop(name, None)
        request, extensions = self._request, upstream.extensions
        return type(upstream)(
            upstream.status_code, headers=headers, request=request, extensions=extensions, **body
        )


class _SyncRounds(_Rounds):
    def respond(self, error: type[SkillbeltError]) -> Response:
        while self._send():
            if self._trip.is_streamed():
                return self._instead(stream=self)
            self._trip.push(self._upstream.content)
            with _raising(error):
                content = self._trip.end().wait()
            if content is not None:
                return self._whole(content)
        return self._upstream

    def _send(self) -> bool:
        """Whether the round was accepted."""
        while True:
            request, stream = self._next_request(), self._trip.is_streamed()
            self._upstream = cast(
                "Response", self._http.send(request, stream=stream, **self._options)
            )
            if self._upstream.is_success or not self._trip.recover(self._upstream.status_code):
                return self._upstream.is_success
            self._upstream.close()

    def __iter__(self) -> Generator[bytes, None, None]:
        with closing(self):
            while True:
                yield from map(self._trip.push, self._upstream.iter_bytes())
                last = self._trip.end().wait()
                if last is None and not self._send():
                    last = self._trip.fail(self._upstream.read())
                if last is not None:
                    yield last
                    return

    def close(self) -> None:
        self._upstream.close()


class _AsyncRounds(_Rounds):
    async def respond(self, error: type[SkillbeltError]) -> Response:
        while await self._send():
            if self._trip.is_streamed():
                return self._instead(stream=self)
            self._trip.push(self._upstream.content)
            with _raising(error):
                content = await finish(self._trip.end())
            if content is not None:
                return self._whole(content)
        return self._upstream

    async def _send(self) -> bool:
        while True:
            request, stream = self._next_request(), self._trip.is_streamed()
            self._upstream = cast(
                "Response", await self._http.send(request, stream=stream, **self._options)
            )
            if self._upstream.is_success or not self._trip.recover(self._upstream.status_code):
                return self._upstream.is_success
            await self._upstream.aclose()

    async def __aiter__(self) -> AsyncGenerator[bytes, None]:
        async with aclosing(self):
            while True:
                async for chunk in self._upstream.aiter_bytes():
                    yield self._trip.push(chunk)
                last = await finish(self._trip.end())
                if last is None and not await self._send():
                    last = self._trip.fail(await self._upstream.aread())
                if last is not None:
                    yield last
                    return

    async def aclose(self) -> None:
        await self._upstream.aclose()


@contextmanager
def _raising(kind: type[SkillbeltError]) -> Generator[None, None, None]:
    """Around our own work, so that the SDK doesn't take its failure for the network's."""
    try:
        yield
    except Exception as error:
        if kind is SkillbeltError:
            raise
        if isinstance(error, SkillbeltError):
            raise kind(*error.args) from None
        raise kind(repr(error), "host_failed") from error


@cache
def _error_for(client: type) -> type[SkillbeltError]:
    """Anthropic's SDK retries any exception but its own, and reports it as a connection error."""
    if not any(base.__module__.startswith("anthropic.") for base in client.__mro__):
        return SkillbeltError
    from anthropic import AnthropicError

    return type("SkillbeltError", (SkillbeltError, AnthropicError), {})
