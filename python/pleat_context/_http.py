"""An HTTP client that folds the model calls which pass through it.

Every way that an SDK has to call a model ends in its HTTP client's `send`, so that is all there is to wrap.
The SDKs are built on `httpx2`, and one also takes a client of `httpx`. The two have one interface, and the
classes here are combined with those of whichever is in use.
"""

import asyncio
import functools
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from . import _native
from ._call import Call
from ._callbacks import AgentModel
from ._engine import Engine
from ._errors import InvalidInputError, PleatError, StoreError
from ._types import Dialect

# Headers that are true of one body only.
_OF_THE_BODY = ("content-length", "content-encoding", "transfer-encoding")


@dataclass(frozen=True)
class Sdk:
    """What differs between the SDKs."""

    routes: Mapping[str, Dialect]
    error: type[Exception]
    """The base of its exceptions. It takes any other for a broken connection, and tries again."""


@dataclass(frozen=True)
class Caller:
    """Whose calls a client makes, unless a request's headers say otherwise."""

    session: str | None
    user: str | None


@dataclass(frozen=True)
class Run:
    """A run of a framework whose adapter leaves the folding to a wrapped client."""

    engine: Engine
    session: str | None
    is_under_way: Callable[[], bool]
    """A context variable outlives the run that set it."""


latest_run: ContextVar[Run | None] = ContextVar("pleat_run", default=None)


def current_run() -> Run | None:
    """The run that this context is part of."""
    run = latest_run.get()
    return run if run and run.is_under_way() else None


def is_wrapped(client: object) -> bool:
    """Whether `client` is an SDK's client that came from `wrap`."""
    return isinstance(getattr(client, "_client", None), _Client)


def owner_of(client: Any) -> tuple[Engine, Caller]:
    """The Engine and the caller of a client from `wrap`."""
    if not is_wrapped(client):
        raise TypeError(
            f"this takes a client from wrap, an Engine or a Conversation, not {type(client).__name__}"
        )
    return client._client._engine, client._client._caller


def folding_client(client: Any, engine: Engine, sdk: Sdk, caller: Caller) -> Any:
    """An HTTP client like `client`, which sends through it."""
    if isinstance(client, _Client):
        client = client._inner
    http = next(
        sys.modules[package]
        for base in type(client).__mro__
        if (package := base.__module__.partition(".")[0]) in ("httpx", "httpx2")
    )
    ours, theirs = (
        (_AsyncClient, http.AsyncClient) if hasattr(client, "aclose") else (_SyncClient, http.Client)
    )
    return _combined(ours, theirs)(client, http, engine, sdk, caller)


@functools.cache
def _combined(ours: type, theirs: type) -> Any:
    return type(ours.__name__, (ours, theirs), {"__module__": ours.__module__})


class _Client:
    """What the sync and the async client share."""

    def __init__(self, inner: Any, http: Any, engine: Engine, sdk: Sdk, caller: Caller) -> None:
        self._caller = caller
        self._inner, self._http, self._engine, self._sdk = inner, http, engine, sdk

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner"), name)

    def build_request(self, *arguments: Any, **keywords: Any) -> Any:
        return self._inner.build_request(*arguments, **keywords)

    def _dialect_of(self, request: Any) -> Dialect | None:
        """`None` for anything but a model call."""
        routes = self._sdk.routes.items() if request.method == "POST" else ()
        return next((dialect for end, dialect in routes if request.url.path.endswith(end)), None)

    def _call(self, request: Any, body: bytes, model: AgentModel) -> Call[bytes | None]:
        """A call whose attempts have no body where the request's own will do."""
        if request.headers.get("authorization", "").startswith("AWS4-"):
            raise InvalidInputError(
                "this client signs its bodies, so pleat cannot change them: use Engine.prepare"
            )
        run = current_run()
        engine, session = (run.engine, run.session) if run else (self._engine, None)
        options = _native.Options(
            dialect=self._dialect_of(request),
            session=request.headers.pop("x-pleat-session", session or self._caller.session),
            user=request.headers.pop("x-pleat-user", self._caller.user),
            upstream=request.url.netloc.decode(),
            agent_model=engine._native.wants_agent_model,
            for_compaction=request.url.path.endswith("/compact"),
        )
        return Call(engine._native.call(body, options), engine._callbacks, lambda new: new, model)

    def _summary_request(self, request: Any, body: bytes) -> Any:
        return self._with_body(request, body, without=("idempotency-key",))

    def _with_body(self, request: Any, body: bytes | None, *, without: tuple[str, ...] = ()) -> Any:
        if body is None:
            return request
        headers = _without(request.headers, *_OF_THE_BODY, *without)
        return self._http.Request(
            "POST", request.url, headers=headers, content=body, extensions=request.extensions
        )

    def _with_stream(self, response: Any, stream: "_Stream") -> Any:
        stream.response = self._http.Response(
            response.status_code,
            headers=_without(response.headers, *_OF_THE_BODY),
            stream=stream,
            request=response.request,
            extensions=response.extensions,
            history=response.history,
        )
        return stream.response

    @contextmanager
    def _errors_of_the_sdk(self) -> Iterator[None]:
        try:
            yield
        except PleatError as error:
            if isinstance(error, self._sdk.error):
                raise
            bases: tuple[type, type] = (type(error), self._sdk.error)
            raise _combined(*bases)(*error.args) from None


class _SyncClient(_Client):
    def send(self, request: Any, *, stream: bool = False, **keywords: Any) -> Any:
        def ask_for_summary(body: bytes) -> bytes:
            return _body_of_success(self._inner.send(self._summary_request(request, body), **keywords))

        with self._errors_of_the_sdk():
            if self._dialect_of(request) is None:
                return self._inner.send(request, stream=stream, **keywords)
            call = self._call(request, request.read(), ask_for_summary)
            while True:
                outgoing = self._with_body(request, call.prepare().body)
                with ExitStack() as unless_answered:
                    response = self._inner.send(outgoing, stream=True, **keywords)
                    unless_answered.callback(response.close)
                    if (answer := self._answer(call, response, stream)) is not None:
                        unless_answered.pop_all()
                        return answer

    def _answer(self, call: Call[Any], response: Any, stream: bool) -> Any:
        """The response for the SDK; `None` if the request is to be prepared and sent again."""
        if not (stream and _is_stream(response)):
            return None if call.answered(response.status_code, response.read()) else response
        body = _combined(_SyncStream, self._http.SyncByteStream)(response, call)
        return None if body.is_to_be_retried() else self._with_stream(response, body)

    def close(self) -> None:
        self._inner.close()


class _AsyncClient(_Client):
    async def send(self, request: Any, *, stream: bool = False, **keywords: Any) -> Any:
        async def ask_for_summary(body: bytes) -> bytes:
            return _body_of_success(await self._inner.send(self._summary_request(request, body), **keywords))

        with self._errors_of_the_sdk():
            if self._dialect_of(request) is None:
                return await self._inner.send(request, stream=stream, **keywords)
            call = self._call(request, await request.aread(), ask_for_summary)
            while True:
                outgoing = self._with_body(request, (await call.aprepare()).body)
                async with AsyncExitStack() as unless_answered:
                    response = await self._inner.send(outgoing, stream=True, **keywords)
                    unless_answered.push_async_callback(response.aclose)
                    if (answer := await self._answer(call, response, stream)) is not None:
                        unless_answered.pop_all()
                        return answer

    async def _answer(self, call: Call[Any], response: Any, stream: bool) -> Any:
        if not (stream and _is_stream(response)):
            whole = await response.aread()
            return None if await asyncio.to_thread(call.answered, response.status_code, whole) else response
        body = _combined(_AsyncStream, self._http.AsyncByteStream)(response, call)
        return None if await body.is_to_be_retried() else self._with_stream(response, body)

    async def aclose(self) -> None:
        await self._inner.aclose()


class _Stream:
    """A streamed reply, which its call reads as it passes."""

    response: Any
    """The response whose body this is."""

    def __init__(self, source: Any, call: Call[Any]) -> None:
        self._source, self._call = source, call
        self._held: list[bytes] = []
        call.begin_reply(source.status_code, is_stream=True)

    def _hold(self, chunk: bytes) -> bool:
        """Returns whether to hold the next chunk too."""
        self._held.append(chunk)
        self._call.read(chunk)
        return self._call.holds_back

    def _finish_late(self) -> None:
        # The SDK has had the reply, so the store's failure can no longer take its place.
        with suppress(StoreError):
            self._call.finish()


class _SyncStream(_Stream):
    def is_to_be_retried(self) -> bool:
        self._chunks: Iterator[bytes] = self._source.iter_bytes()
        for chunk in self._chunks:
            if not self._hold(chunk):
                return self._call.is_refused and self._call.finish()
        return self._call.finish()

    def __iter__(self) -> Iterator[bytes]:
        yield from self._held
        for chunk in self._chunks:
            self._call.read(chunk)
            yield chunk

    def close(self) -> None:
        self._source.close()
        self.response.elapsed = self._source.elapsed
        self._finish_late()


class _AsyncStream(_Stream):
    async def is_to_be_retried(self) -> bool:
        self._chunks: AsyncIterator[bytes] = self._source.aiter_bytes()
        async for chunk in self._chunks:
            if not self._hold(chunk):
                return self._call.is_refused and await asyncio.to_thread(self._call.finish)
        return await asyncio.to_thread(self._call.finish)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self._held:
            yield chunk
        async for chunk in self._chunks:
            self._call.read(chunk)
            yield chunk

    async def aclose(self) -> None:
        await self._source.aclose()
        self.response.elapsed = self._source.elapsed
        await asyncio.to_thread(self._finish_late)


def _is_stream(response: Any) -> bool:
    return response.is_success and "json" not in response.headers.get("content-type", "")


def _body_of_success(response: Any) -> bytes:
    if not response.is_success:
        raise PleatError(f"HTTP {response.status_code}: {response.text[:2000]}")
    return bytes(response.content)


def _without(headers: Any, *names: str) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, value in headers.raw if name.decode("latin-1").lower() not in names]
