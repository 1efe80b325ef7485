"""A request that is ready to send."""

from functools import cached_property
from typing import Generic, TypeVar

from . import _json, _native, _records
from ._callbacks import Callbacks, log
from ._types import Report

Body_co = TypeVar("Body_co", covariant=True)


class Prepared(Generic[Body_co]):
    """A request that is ready to send. Every decision in it has been stored.

    Reporting the provider's answer is optional, and worth it: usage calibrates the counts, and a refusal
    teaches pleat the real limit.
    """

    def __init__(self, native: _native.Prepared, body: Body_co, callbacks: Callbacks) -> None:
        self._native, self._body, self._callbacks = native, body, callbacks
        for warning in native.warnings():
            log.warning("%s", warning)

    @property
    def body(self) -> Body_co:
        """What to send, of the type that came in. If nothing had to change, it is the very same object."""
        return self._body

    @cached_property
    def report(self) -> Report:
        """What was done to the request."""
        return _records.read(Report, self._native.report())

    def report_usage(self, reply: object) -> None:
        """The provider accepted the request. `reply` is its reply or usage: an object, a dict or JSON."""
        self._callbacks.run(self._native.report_usage(_json.document(reply)))

    def report_error(self, error: object, status: int | None = None) -> bool:
        """The provider refused the request. `error` is the SDK's exception, or the body of the response.

        Returns whether to prepare the same request again and send that: it will be smaller, or repaired.
        After a few refusals in a row the answer is `False`, so a loop on it ends.
        """
        return self._callbacks.run(self._native.report_error(*refusal_of(error, status)))

    def __repr__(self) -> str:
        return f"<Prepared {self.report!r}>"


def refusal_of(error: object, status: int | None) -> tuple[int | None, bytes]:
    """The status and the body of a refusal that is given as an SDK's exception, or as its body."""
    if isinstance(error, BaseException):
        # Google's SDK has the second name of each.
        stated = getattr(error, "status_code", None) or getattr(error, "code", None)
        status = status or (stated if isinstance(stated, int) else None)
        body = getattr(error, "body", None) or getattr(error, "details", None)
        error = body if body and isinstance(body, dict | str | bytes) else str(error)
    return status, _json.document(error)
