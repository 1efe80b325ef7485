"""Runs the Engine's tasks, and answers their questions with the user's callbacks.

Rust never calls Python. It posts a question and waits, and the code that made the call answers it here.
"""

import asyncio
import dataclasses
import inspect
import json
import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import CancelledError, Future
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from . import _json, _threads
from ._native import Question
from ._types import Block, Event, Turn

if TYPE_CHECKING:
    from ._native import Task

T = TypeVar("T")

Provided: TypeAlias = str | Block | Iterable[str | Block] | None
Summarizer: TypeAlias = Callable[[str], str | Awaitable[str]]
Provider: TypeAlias = Callable[[Turn], Provided | Awaitable[Provided]]
Listener: TypeAlias = Callable[[Event], object]
AgentModel: TypeAlias = Callable[[bytes], bytes | Awaitable[bytes]]

log = logging.getLogger("pleat_context")

_ROLES = {"summarize": "the summarizer", "call_model": "a summary request", "provide": "a context provider"}


@dataclasses.dataclass(frozen=True)
class Callbacks:
    """The callbacks of an Engine."""

    summarizer: Summarizer | None
    providers: Sequence[Provider]
    listener: Listener | None
    calls_out: bool

    def run(self, task: "Task[T]", model: AgentModel | None = None) -> T:
        if self.calls_out or model is not None:
            return _Call(self, model, loop=None).drive(task)
        return task.run()

    async def arun(self, task: "Task[T]", model: AgentModel | None = None) -> T:
        if not self.calls_out and model is None:
            return await asyncio.to_thread(task.run)
        call = _Call(self, model, asyncio.get_running_loop())
        try:
            return await asyncio.wrap_future(_threads.in_thread(partial(call.drive, task)))
        except BaseException:
            call.cancel()
            raise


class _Call:
    """One call of the Engine."""

    def __init__(
        self, callbacks: Callbacks, model: AgentModel | None, loop: asyncio.AbstractEventLoop | None
    ) -> None:
        self._callbacks = callbacks
        self._model = model
        self._loop = loop
        self._depth = _threads.depth()
        self._awaited: list[Future[Any]] = []
        self._cancelled = False

    def drive(self, task: "Task[T]") -> T:
        task.start()
        try:
            while True:
                message = task.next()
                if isinstance(message, Question):
                    self._dispatch(message)
                elif message is not None:
                    return message
        except BaseException:
            self.cancel()
            raise
        finally:
            task.close()

    def cancel(self) -> None:
        self._cancelled = True
        for future in self._awaited:
            future.cancel()

    def _dispatch(self, question: Question) -> None:
        if question.kind == "provide":
            # Providers run side by side, and one that misses its deadline is left behind.
            _threads.in_thread(partial(self._serve, question))
        else:
            self._serve(question)

    def _serve(self, question: Question) -> None:
        try:
            if not self._cancelled:
                question.answer(self._answer(question.kind, question.payload))
        except Exception as error:
            if not (self._cancelled and isinstance(error, CancelledError)):
                log.exception("%s failed, and pleat went on", _ROLES.get(question.kind, "the listener"))
                question.fail(_json.utf8(f"{type(error).__name__}: {error}"))
        finally:
            question.fail(b"the call was interrupted")

    def _answer(self, kind: str, payload: bytes) -> bytes:
        if kind == "call_model":
            return bytes(self._call(self._model, payload))
        if kind == "summarize":
            narrative = self._call(self._callbacks.summarizer, payload.decode())
            if not isinstance(narrative, str):
                raise TypeError(f"a summarizer must return str, not {type(narrative).__name__}")
            return _json.utf8(narrative)
        if kind == "provide":
            index, turn = json.loads(payload)
            turn = Turn(**turn | {"tools": tuple(turn["tools"])})
            return _encode_blocks(self._call(self._callbacks.providers[index], turn))
        data = json.loads(payload)
        event = Event(type=data.pop("type"), conversation=data.pop("conversation"), data=data)
        self._call(self._callbacks.listener, event)
        return b""

    def _call(self, callback: Any, argument: object) -> Any:
        result = callback(argument)
        if not inspect.isawaitable(result):
            return result
        loop = self._loop or _threads.spare_loop(self._depth)
        future = asyncio.run_coroutine_threadsafe(_settled(result), loop)
        self._awaited.append(future)
        if self._cancelled:
            future.cancel()
        value, exit_request = future.result()
        if exit_request is not None:
            raise exit_request
        return value


async def _settled(awaitable: Awaitable[T]) -> tuple[T | None, BaseException | None]:
    """Returns the two exceptions that would otherwise stop the loop, and leave the caller waiting."""
    try:
        return await awaitable, None
    except (KeyboardInterrupt, SystemExit) as exit_request:
        return None, exit_request


def _encode_blocks(provided: Provided) -> bytes:
    blocks = []
    for each in [provided] if isinstance(provided, str | Block | dict) else provided or ():
        if not isinstance(each, str | Block):
            raise TypeError(f"a provider must return str or Block, not {type(each).__name__}")
        block = Block(each) if isinstance(each, str) else each
        # File names and bytes decoded with `surrogateescape` are no reason to lose a block.
        text, source = _json.utf8(block.text).decode(), block.source and _json.utf8(block.source).decode()
        blocks.append(dataclasses.asdict(block) | {"text": text, "source": source})
    return _json.encode(blocks)
