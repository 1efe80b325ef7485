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
from ._callbacks import (
    AgentModel,
    Callbacks,
    Clock,
    Counter,
    Listener,
    Planner,
    Provider,
    Section,
    Summarizer,
    log,
)
from ._conversation import Conversation
from ._errors import ConfigError, InvalidInputError
from ._prepared import Prepared
from ._providers import ShippedProvider, setup_of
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
        summarize_in_background: Whether narratives are written ahead of time, so that requests seldom wait.
        providers: Callables from a `Turn` to the context that it needs, and those that ship with pleat.
        planners: Callables that get a `Turn` and its blocks, and change that list or return another.
        workspace: The folder that the agent works in, for providers.
        provider_deadline: How many seconds a turn waits for its providers. By default 2.
        context_budget: The most tokens that providers may add to one turn. By default 20,000.
        sections: Your own sections of a checkpoint, by title: callables from a conversation's id to text.
        clock: A callable that gives the time, as a `datetime` or as `time.time` does.
        counter: A callable from a text to its number of tokens. See also the setting `tokenizer`.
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
        summarize_in_background: bool = False,
        providers: Iterable[Provider | ShippedProvider] = (),
        planners: Iterable[Planner] = (),
        workspace: Path | None = None,
        provider_deadline: float | None = None,
        context_budget: int | None = None,
        sections: Mapping[str, Section] | None = None,
        clock: Clock | None = None,
        counter: Counter | None = None,
        on_event: Listener | None = None,
        config: Path | None = None,
        **settings: Any,
    ) -> None:
        providers, planners, sections = tuple(providers), tuple(planners), dict(sections or {})
        own_providers = [each for each in providers if not isinstance(each, ShippedProvider)]
        optional = [each for each in (clock, counter, on_event) if each is not None]
        for callback in (*own_providers, *planners, *sections.values(), *optional):
            if not callable(callback):
                raise ConfigError(f"a callback must be callable, and {callback!r} is not")
        writer = summarizer if callable(summarizer) else None
        settings |= {"store": store, "window": window, "summarizer": summarizer if writer is None else None}
        setup = {
            "config": config,
            "settings": {name: value for name, value in settings.items() if value is not None},
            "has_summarizer": writer is not None,
            "has_listener": on_event is not None,
            "has_clock": clock is not None,
            "has_counter": counter is not None,
            "summarize_in_background": summarize_in_background,
            "sections": list(sections),
            "is_private": self._is_private,
            "workspace": workspace,
            "providers": [setup_of(each) for each in providers],
            "planners": len(planners),
            "provider_deadline": provider_deadline,
            "context_budget": context_budget,
        }
        try:
            self._native = _native.Engine(_json.encode(setup))
        except InvalidInputError as error:
            raise ConfigError(f"a setting is wrong: {error.__cause__ or error}") from None
        for warning in self._native.warnings:
            log.warning("%s", warning)
        self._callbacks = Callbacks(
            summarizer=writer,
            providers=providers,
            planners=planners,
            sections=list(sections.values()),
            clock=clock,
            counter=counter,
            listener=on_event,
            calls_out=self._native.calls_out,
            works_in_background=summarize_in_background,
        )

    @property
    def archive(self) -> Archive:
        """The originals of every conversation, and the recall tools."""
        return Archive(self._native.archive(), self._callbacks)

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
        for_compaction: bool = False,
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
            for_compaction: The request goes to a route that compacts it, such as `/responses/compact`. It
                gets the view, which is folded further only if it does not fit.
        """
        options = _native.Options(
            dialect=dialect,
            session=session,
            user=user,
            pins=pins,
            force=force,
            focus=focus,
            dry_run=dry_run,
            for_compaction=for_compaction,
        )
        prepared = self._callbacks.run(self._native.prepare(_json.document(body), options))
        return Prepared(prepared, _like(body, prepared.new_body()), self._callbacks)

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
        for_compaction: bool = False,
    ) -> Prepared[Body]:
        """`prepare`, for asyncio. It works on another thread, and async callbacks run on this loop."""
        options = _native.Options(
            dialect=dialect,
            session=session,
            user=user,
            pins=pins,
            force=force,
            focus=focus,
            dry_run=dry_run,
            for_compaction=for_compaction,
        )
        prepared = await self._callbacks.arun(self._native.prepare(_json.document(body), options))
        return Prepared(prepared, _like(body, prepared.new_body()), self._callbacks)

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
        conversation = Conversation(
            self._callbacks.run(self._native.conversation(id, dialect)), self._callbacks
        )
        conversation.set_fields(**fields)
        return conversation

    def handoff(self, conversation: str, *, budget: int = 12_000) -> str:
        """A brief of a conversation for an agent that was not there, in at most `budget` tokens."""
        return self._callbacks.result(str, self._native.handoff(conversation, budget))

    def warm_up(self) -> None:
        """Loads the tokenizer and the model table now, so that the first request does not wait for them."""
        self._callbacks.run(self._native.warm_up())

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

    def _call_with_model(
        self, body: Body, model: AgentModel | None, *, dialect: Dialect, session: str | None
    ) -> Call[Body]:
        """`call`, for an adapter. The agent's `model` writes narratives, unless the settings name another."""
        model = model if self._native.wants_agent_model else None
        options = _native.Options(dialect=dialect, session=session, agent_model=model is not None)
        native = self._native.call(_json.document(body), options)
        return Call(native, self._callbacks, partial(_like, body), model)


def _like(body: Body, new: bytes | None) -> Body:
    """The body to send, of the type that came in."""
    if new is None:
        return body
    if isinstance(body, bytes | bytearray | memoryview):
        return cast(Body, new)
    return cast(Body, new.decode() if isinstance(body, str) else json.loads(new))
