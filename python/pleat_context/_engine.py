"""The Engine."""

import copy
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias, TypeVar, cast

from . import _json, _native
from ._archive import Archive
from ._call import Call
from ._callbacks import Callbacks, Listener, Provider, Summarizer
from ._conversation import Conversation
from ._errors import ConfigError, InvalidInputError
from ._prepared import Prepared
from ._types import Dialect

Body = TypeVar("Body", bound=bytes | str | Mapping[str, Any])
Path: TypeAlias = str | os.PathLike[str]


class Engine:
    """Makes requests fit. One Engine serves any number of conversations, threads and event loops.

    Args:
        store: A SQLite file or a `postgres://` URL. By default the store is in memory.
        window: The window of every model, such as `128_000` or `"128k"`. By default each model's own.
        summarizer: Who writes a fold's narrative: a callable from a prompt to its answer, an endpoint's URL,
            or `"none"`.
        providers: Callables from a `Turn` to the context that it needs.
        provider_deadline: How many seconds a turn waits for its providers. By default 2.
        on_event: A callable that gets each `Event`.
        config: A `pleat.toml` to start from. No other file is looked for, and no `PLEAT_*` variable is read.
        **settings: Any key of `pleat.toml`. A section is a dict, or its keys have a prefix, as in
            `summarizer_model`.

    Each callable may be plain or async.
    """

    _is_private = False

    def __init__(
        self,
        *,
        store: Path | None = None,
        window: int | str | None = None,
        summarizer: Summarizer | str | Mapping[str, Any] | None = None,
        providers: Iterable[Provider] = (),
        provider_deadline: float | None = None,
        on_event: Listener | None = None,
        config: Path | None = None,
        **settings: Any,
    ) -> None:
        providers = tuple(providers)
        for callback in (*providers, *([] if on_event is None else [on_event])):
            if not callable(callback):
                raise ConfigError(f"providers and on_event must be callable, and {callback!r} is not")
        writer = summarizer if callable(summarizer) else None
        settings |= {"store": store, "window": window, "summarizer": summarizer if writer is None else None}
        setup = {
            "config": config,
            "settings": {name: value for name, value in settings.items() if value is not None},
            "has_summarizer": writer is not None,
            "has_listener": on_event is not None,
            "is_private": self._is_private,
            "providers": [getattr(each, "__name__", type(each).__name__) for each in providers],
            "provider_deadline": provider_deadline,
        }
        try:
            self._native = _native.Engine(_json.encode(setup))
        except InvalidInputError as error:
            raise ConfigError(f"a setting is wrong: {error.__cause__ or error}") from None
        self._callbacks = Callbacks(writer, providers, on_event, self._native.calls_out)

    @property
    def archive(self) -> Archive:
        """The originals of every conversation, and the recall tools."""
        return Archive(self._native.archive())

    def prepare(
        self,
        body: Body,
        *,
        dialect: Dialect | None = None,
        session: str | None = None,
        user: str | None = None,
        pins: Sequence[int] = (),
        force: bool = False,
        focus: str | None = None,
        dry_run: bool = False,
    ) -> Prepared[Body]:
        """Makes a request fit. `body` holds the whole history, as a dict or as JSON, and is not modified.

        Args:
            dialect: Naming it saves the pass over the body that detects it.
            session: A conversation is known by its content. This tells identical ones apart, and keeps what
                your providers gave to one session.
            user: Whose request it is; see `for_user`.
            pins: Indexes in the history of items to keep whole, through this fold and all later ones.
            force: Folds now, whatever the request's size.
            focus: What the narrative of a fold made now should dwell on.
            dry_run: Shows what would be sent. Stores nothing, asks no summarizer and emits no event.
        """
        options = _native.Options(
            dialect=dialect, session=session, user=user, pins=pins, force=force, focus=focus, dry_run=dry_run
        )
        prepared = self._callbacks.run(self._native.prepare(_json.document(body), options))
        return Prepared(prepared, _like(body, prepared.new_body()))

    async def aprepare(
        self,
        body: Body,
        *,
        dialect: Dialect | None = None,
        session: str | None = None,
        user: str | None = None,
        pins: Sequence[int] = (),
        force: bool = False,
        focus: str | None = None,
        dry_run: bool = False,
    ) -> Prepared[Body]:
        """`prepare`, for asyncio. It works on another thread, and async callbacks run on this loop."""
        options = _native.Options(
            dialect=dialect, session=session, user=user, pins=pins, force=force, focus=focus, dry_run=dry_run
        )
        prepared = await self._callbacks.arun(self._native.prepare(_json.document(body), options))
        return Prepared(prepared, _like(body, prepared.new_body()))

    def call(
        self,
        body: Body,
        *,
        dialect: Dialect | None = None,
        session: str | None = None,
        user: str | None = None,
        pins: Sequence[int] = (),
    ) -> Call[Body]:
        """Begins a model call, which prepares `body` as often as the provider's answers require.

        Unlike `prepare`, it lets a request go as it came if it is unreadable, or if the store fails and it
        fits.
        """
        options = _native.Options(dialect=dialect, session=session, user=user, pins=pins)
        return Call(self._native.call(_json.document(body), options), self._callbacks, partial(_like, body))

    def conversation(self, id: str, dialect: Dialect, **fields: Any) -> Conversation:
        """Opens the conversation `id`, and creates it if it is new. See `Conversation.set_fields`."""
        conversation = Conversation(self._native.conversation(id, dialect), self._callbacks)
        conversation.set_fields(**fields)
        return conversation

    def for_tenant(self, tenant: str) -> "Engine":
        """This Engine for one tenant, who shares no conversation, handle or learned limit with any other."""
        engine = copy.copy(self)
        engine._native = self._native.for_tenant(tenant)
        return engine

    def for_user(self, user: str) -> "Engine":
        """This Engine for one user, who shares no conversation, decision or handle with any other.

        Its `archive` searches, recalls and forgets that user's conversations alone.
        """
        engine = copy.copy(self)
        engine._native = self._native.for_user(user)
        return engine


def _like(body: Body, new: bytes | None) -> Body:
    """The body to send, of the type that came in."""
    if new is None:
        return body
    if isinstance(body, bytes | bytearray | memoryview):
        return cast(Body, new)
    return cast(Body, new.decode() if isinstance(body, str) else json.loads(new))
