"""One model call, from its first preparation to its last retry."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Generic, TypeVar

from . import _json, _native, _records
from ._callbacks import AgentModel, Callbacks, log
from ._prepared import refusal_of
from ._types import Report

Body_co = TypeVar("Body_co", covariant=True)


class Attempt(Generic[Body_co]):
    """What to send for one attempt of a `Call`."""

    def __init__(self, native: _native.Attempt, body: Body_co) -> None:
        self._native = native
        self._body = body

    @property
    def body(self) -> Body_co:
        """What to send, of the type that came in. If nothing had to change, it is the very same object."""
        return self._body

    @cached_property
    def report(self) -> Report | None:
        """What was done to the request; `None` if it goes as it came, for the reason in `bypass`."""
        return None if self.bypass else _records.read(Report, self._native.plan())

    @cached_property
    def bypass(self) -> str | None:
        """`unreadable`, `store_failed` or `internal_error`, if pleat could not help."""
        plan = json.loads(self._native.plan())
        return plan if isinstance(plan, str) else None


class Call(Generic[Body_co]):
    """One model call. It decides what to send and whether to try again, and sends nothing itself.

    Send the body from `prepare`, and report the answer with `accepted`, `refused` or `answered`. While that
    returns `True`, prepare and send again.

    To pass a stream on as it arrives, `begin_reply`, and `read` for as long as the call `holds_back`. If it
    `is_refused` then, or has ended, `finish` says whether to retry. Otherwise pass it on, `read` the rest as
    it passes, and `finish` at its end.
    """

    def __init__(
        self,
        native: _native.Call,
        callbacks: Callbacks,
        as_body: Callable[[bytes | None], Body_co],
        model: AgentModel | None = None,
    ) -> None:
        self._native, self._callbacks, self._as_body, self._model = native, callbacks, as_body, model

    def prepare(self) -> Attempt[Body_co]:
        """The first attempt, or the next."""
        return self._attempt(self._callbacks.run(self._native.prepare(), self._model))

    async def aprepare(self) -> Attempt[Body_co]:
        """`prepare`, for asyncio."""
        return self._attempt(await self._callbacks.arun(self._native.prepare(), self._model))

    def accepted(self, reply: object) -> None:
        """The provider took the request. `reply` is its reply or usage: an object, a dict or JSON."""
        self._callbacks.run(self._native.accepted(_json.document(reply)))
        self._log_warnings()

    def refused(self, error: object, status: int | None = None) -> bool:
        """The provider refused the request. `error` is the SDK's exception, or the body of the response."""
        retries = self._callbacks.run(self._native.refused(*refusal_of(error, status)))
        self._log_warnings()
        return retries

    def answered(self, status: int, body: bytes) -> bool:
        """The provider answered with this HTTP status and this whole body."""
        self.begin_reply(status, is_stream=False)
        self.read(body)
        return self.finish()

    def begin_reply(self, status: int, *, is_stream: bool) -> None:
        """The provider has begun to answer, with an event stream or with one document."""
        self._native.begin_reply(status, is_stream)

    def read(self, chunk: bytes) -> None:
        """Reads the next bytes of the reply. It never blocks."""
        self._native.read(chunk)

    @property
    def holds_back(self) -> bool:
        """Whether the reply could still be a refusal that a retry would hide. It ends after 10 seconds."""
        return self._native.holds_back()

    @property
    def is_refused(self) -> bool:
        """Whether the reply began with an error."""
        return self._native.is_refused()

    @property
    def retries(self) -> int:
        """How many times it has said to try again."""
        return self._native.retries()

    def finish(self) -> bool:
        """Reports the reply as far as it has been read, once, and returns whether to try again."""
        retries = self._callbacks.run(self._native.finish())
        self._log_warnings()
        return retries

    def _attempt(self, native: _native.Attempt) -> Attempt[Body_co]:
        self._log_warnings()
        return Attempt(native, self._as_body(native.new_body()))

    def _log_warnings(self) -> None:
        for warning in self._native.take_warnings():
            log.warning("%s", warning)
