"""Runs the Engine's tasks, and answers their questions with the user's callbacks.

Rust never calls Python. It posts a question and waits, and the code that made the call answers it here.
"""

import asyncio
import dataclasses
import inspect
import json
import logging
import operator
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import CancelledError, Future
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from . import _json, _records, _threads
from ._native import Question
from ._types import Block, Event, Turn

if TYPE_CHECKING:
    from ._native import Task

T = TypeVar("T")

Provided: TypeAlias = str | Block | Iterable[str | Block] | None
Summarizer: TypeAlias = Callable[[str], str | Awaitable[str]]
Provider: TypeAlias = Callable[[Turn], Provided | Awaitable[Provided]]
Planner: TypeAlias = Callable[[Turn, list[Block]], Provided | Awaitable[Provided]]
Section: TypeAlias = Callable[[str], str | Awaitable[str | None] | None]
Clock: TypeAlias = Callable[[], datetime | float]
Counter: TypeAlias = Callable[[str], int]
Listener: TypeAlias = Callable[[Event], object]
AgentModel: TypeAlias = Callable[[bytes], bytes | Awaitable[bytes]]

log = logging.getLogger("pleat_context")

_ROLES = {
    "summarize": "the summarizer",
    "call_model": "a summary request",
    "provide": "a context provider",
    "plan": "a planner",
    "section": "a section",
    "clock": "the clock",
    "count": "the counter",
    "event": "the listener",
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Callbacks:
    """The callbacks of an Engine."""

    summarizer: Summarizer | None
    providers: Sequence[object]
    planners: Sequence[Planner]
    sections: Sequence[Section]
    clock: Clock | None
    counter: Counter | None
    listener: Listener | None
    calls_out: bool
    works_in_background: bool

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

    def result(self, kind: type[T], task: "Task[str]") -> T:
        """Runs a task whose result is JSON, and reads that as a `kind`."""
        return _records.read(kind, self.run(task))

    async def aresult(self, kind: type[T], task: "Task[str]") -> T:
        return _records.read(kind, await self.arun(task))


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
            while isinstance(message := task.next(), Question | None):
                if message is not None:
                    self._dispatch(message)
        except BaseException:
            self.cancel()
            task.close()
            raise
        if self._callbacks.works_in_background:
            _threads.in_thread(partial(self._serve_late_questions, task))
        else:
            task.close()
        return message

    def cancel(self) -> None:
        self._cancelled = True
        for future in self._awaited:
            future.cancel()

    def _serve_late_questions(self, task: "Task[Any]") -> None:
        """A narrative that is written in the background outlives the call that began it."""
        try:
            while (question := task.next_late()) is not None:
                self._dispatch(question)
        finally:
            task.close()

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
            if not isinstance(error, CancelledError):
                log.exception("%s failed, and pleat went on", _ROLES[question.kind])
                question.fail(_json.utf8(f"{type(error).__name__}: {error}"))
        finally:
            question.fail(b"the call was interrupted")

    def _answer(self, kind: str, payload: bytes) -> bytes:
        callbacks = self._callbacks
        match kind:
            case "call_model":
                return bytes(self._call(self._model, payload))
            case "summarize":
                return _json.utf8(_text("a summarizer", self._call(callbacks.summarizer, payload.decode())))
            case "provide":
                index, turn = json.loads(payload)
                return _encode_blocks(self._call(callbacks.providers[index], _turn_of(turn)))
            case "plan":
                index, turn, offered = json.loads(payload)
                blocks = [Block(**block) for block in offered]
                planned = self._call(callbacks.planners[index], _turn_of(turn), blocks)
                return _encode_blocks(blocks if planned is None else planned)
            case "section":
                index, conversation = json.loads(payload)
                text = self._call(callbacks.sections[index], conversation)
                return _json.encode(text if text is None else _readable(_text("a section", text)))
            case "clock":
                return _json.encode(_records.milliseconds(self._call(callbacks.clock)))
            case "count":
                return _json.encode(max(operator.index(self._call(callbacks.counter, payload.decode())), 0))
            case _:
                data = json.loads(payload)
                event = Event(type=data.pop("type"), conversation=data.pop("conversation"), data=data)
                self._call(callbacks.listener, event)
                return b""

    def _call(self, callback: Any, *arguments: object) -> Any:
        result = callback(*arguments)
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


def _turn_of(data: dict[str, Any]) -> Turn:
    data |= {"tools": tuple(data["tools"]), "workspace": data["workspace"] and Path(data["workspace"])}
    return Turn(**data)


def _text(callback: str, result: object) -> str:
    if not isinstance(result, str):
        raise TypeError(f"{callback} must return str, not {type(result).__name__}")
    return result


def _readable(text: str) -> str:
    """File names and bytes decoded with `surrogateescape` are no reason to lose a text."""
    return _json.utf8(text).decode()


def _encode_blocks(provided: Provided) -> bytes:
    blocks = []
    for each in [provided] if isinstance(provided, str | Block | dict) else provided or ():
        if not isinstance(each, str | Block):
            raise TypeError(f"a provider must return str or Block, not {type(each).__name__}")
        block = Block(each) if isinstance(each, str) else each
        source = block.source and _readable(block.source)
        blocks.append(vars(block) | {"text": _readable(block.text), "source": source})
    return _json.encode(blocks)
