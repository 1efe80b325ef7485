"""The values that go to and from an Engine. Later releases may add fields to those that it returns."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import datetime, timezone
from typing import Any, Literal, TypeAlias, TypeVar

Dialect: TypeAlias = Literal["chat", "responses", "messages"]
"""OpenAI's Chat Completions, OpenAI's Responses, or Anthropic's Messages."""


@dataclass(frozen=True, kw_only=True)
class Fold:
    """One fold or prune."""

    reason: str
    """Why it was made, such as `trigger` or `overflow`."""
    strategy: str
    """What made the view small enough, such as `prune_sufficient`, `ledger` or `narrative`."""
    handle: str | None
    """The handle of the span that it hid."""
    items_before: int
    items_after: int
    tokens_before: int
    tokens_after: int
    results_pruned: int
    duration_ms: int
    summary_failure: str | None
    """Why it has no new narrative, if one was asked for: `empty`, `unavailable: CAUSE` and so on."""


@dataclass(frozen=True, kw_only=True)
class Report:
    """What pleat did to a request. Sizes are estimates of the provider's count, on the high side."""

    conversation: str | None
    """The conversation's id; `None` for a request that was passed through unrecorded."""
    dialect: Dialect
    model: str
    window: int
    window_source: str
    """`configured`, `table`, `learned`, or `assumed` for an unknown model."""
    trigger: int
    """The size above which a fold is due."""
    tokens_before: int
    tokens_after: int
    items_before: int
    items_after: int
    changed: bool
    """Whether the body differs from the whole history."""
    replayed: bool
    """Whether decisions made for earlier requests were applied."""
    rungs: tuple[str, ...]
    """Which of `cap`, `prune`, `fold` and `squeeze` ran for this request."""
    fold: Fold | None
    skip: str | None
    """Why there was no fold, such as `under_trigger`."""
    handle: str | None
    """The handle of what is out of view."""
    lowered_output_limit: int | None


@dataclass(frozen=True, kw_only=True)
class Item:
    """An item of a conversation."""

    handle: str
    role: str
    display: dict[str, Any]
    """The item as it was appended."""
    sent: dict[str, Any] | None
    """The item as the model gets it, where context was added."""
    at: datetime


@dataclass(frozen=True, kw_only=True)
class Hit:
    """An item or an artifact that matches a search."""

    handle: str
    conversation: str
    role: str | None
    line: int
    excerpt: str
    score: float


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that happened in a conversation."""

    type: str
    """Such as `fold_started`, `fold_recorded`, `summary_finished` or `provider_failed`."""
    conversation: str
    data: Mapping[str, Any]
    """The fields that this type has."""


@dataclass(frozen=True, kw_only=True)
class Turn:
    """What a context provider is asked about."""

    prompt: str
    """What the person wrote. It is empty when only standing blocks are wanted."""
    tools: tuple[str, ...]
    """The names of the agent's tools."""
    budget: int
    """The tokens that all of this turn's blocks may take together."""
    user: str | None = None
    """The user that the request is for, if it names one."""
    session: str | None = None
    """The request's session, or the id of a `Conversation`."""


@dataclass(frozen=True)
class Block:
    """A piece of context from a provider."""

    text: str
    kind: str = "knowledge"
    """Decides its fence and its place: `instruction`, `memory`, `retrieved_document` and so on."""
    source: str | None = None
    """Where the text came from. The model sees it."""
    priority: int | None = None
    """When the budget is short, higher priorities are kept first. By default that of its kind."""
    standing: bool = False
    """Whether it joins the system prompt, where it stays as it is until the next fold."""


_Record = TypeVar("_Record", Fold, Report, Item, Hit)


def record(kind: type[_Record], data: Mapping[str, Any], **converted: Any) -> _Record:
    """Leaves out the fields that Rust has and Python has not, so that adding one there breaks nothing."""
    return kind(**{field.name: data[field.name] for field in fields(kind)} | converted)


def read_report(text: str) -> Report:
    data = json.loads(text)
    return record(Report, data, rungs=tuple(data["rungs"]), fold=data["fold"] and _read_fold(data["fold"]))


def _read_fold(data: Mapping[str, Any]) -> Fold:
    failure = data["summary_failure"]
    if isinstance(failure, dict):
        [(name, cause)] = failure.items()
        failure = f"{name}: {cause}"
    return record(Fold, data, summary_failure=failure)


def read_item(data: Mapping[str, Any]) -> Item:
    display, sent = json.loads(data["display"]), data["sent"] and json.loads(data["sent"])
    at = datetime.fromtimestamp(data["at"] / 1000, timezone.utc)
    return record(Item, data, display=display, sent=sent, at=at)


def read_items(text: str) -> list[Item]:
    return [read_item(data) for data in json.loads(text)]
