"""The values that go to and from an Engine. Later releases may add fields to those that it returns."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypeAlias

from ._errors import InvalidInputError

Dialect: TypeAlias = Literal["chat", "responses", "messages", "gemini"]
"""OpenAI's Chat Completions, OpenAI's Responses, Anthropic's Messages, or Gemini's own API."""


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


@dataclass(frozen=True)
class NewItem:
    """An item to append, and how the model is to get it. By default the providers add their context to it."""

    item: object
    _: KW_ONLY
    sent_as: object = None
    """Its whole sent form: an item, or a string for a message from the user. Nothing is added to it."""
    note: str | None = None
    """A note for the model after a user's message, such as the channel that it came by."""
    sent_elsewhere: bool = False
    """Whether it is sent by other means. Nothing is added to it, and no sent form is stored."""

    def __post_init__(self) -> None:
        if (self.sent_as is not None) + (self.note is not None) + self.sent_elsewhere > 1:
            raise InvalidInputError("give only one of sent_as, note and sent_elsewhere")
        if not isinstance(self.note, str | None) or not isinstance(self.sent_elsewhere, bool):
            raise InvalidInputError("a note must be a string, and sent_elsewhere True or False")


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
    """What a context provider or a planner is asked about."""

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
    workspace: Path | None = None
    """The Engine's `workspace`, as an absolute path."""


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
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Facts for planners, as JSON values. The model never sees them."""
