"""What an `Archive` returns. Later releases may add fields."""

from dataclasses import dataclass
from datetime import datetime

from ._types import Dialect, Fold


@dataclass(frozen=True, kw_only=True)
class Hit:
    """An item or an artifact that matches a search."""

    handle: str
    conversation: str
    title: str
    """That of its conversation."""
    project: str | None
    at: datetime
    role: str | None
    line: int
    excerpt: str
    score: float


@dataclass(frozen=True, kw_only=True)
class Place:
    """A place in a text."""

    line: int
    """From 1."""
    offset: int
    """The bytes between the start of that line and the place."""


@dataclass(frozen=True, kw_only=True)
class Page:
    """A part of a text. Pages that follow each other add up to the whole text, exactly."""

    handle: str
    text: str
    start: Place
    last_line: int
    total_lines: int
    total_bytes: int
    next: Place | None
    """Where the next page starts, unless this is the last."""


@dataclass(frozen=True, kw_only=True)
class Line:
    """A line that matches a pattern, or one near it."""

    handle: str
    role: str | None
    line: int
    is_match: bool
    text: str
    """The line, or a part of it if it is long."""
    offset: int
    """How many of its bytes come before `text`."""
    continues: bool
    """Whether more of it comes after `text`."""


@dataclass(frozen=True, kw_only=True)
class Matches:
    """What a grep found."""

    lines: tuple[Line, ...]
    total: int
    """How many lines match in all."""
    next_skip: int | None
    """The `skip` for the next page, unless this is the last."""


@dataclass(frozen=True, kw_only=True)
class Artifact:
    """What is known of an artifact without reading it."""

    handle: str
    kind: str
    label: str
    bytes: int
    at: datetime


@dataclass(frozen=True, kw_only=True)
class ConversationSummary:
    """A conversation at a glance."""

    id: str
    title: str
    client: str | None
    session: str | None
    project: str | None
    """The folder that its agent worked in."""
    kind: str
    """`main`, `subagent` or `side_request`."""
    belongs_to: str | None
    """The id of the conversation that a subagent or a side request serves."""
    dialect: Dialect
    model: str
    created: datetime
    updated: datetime
    items: int
    calls: int
    folds: int
    tokens: int
    """The size of its latest view."""
    shadow: bool
    parent: str | None
    """The id of the conversation that it goes on from."""
    continued_in: str | None
    """The id of the conversation that took its place at a fold."""


@dataclass(frozen=True, kw_only=True)
class ConversationGroup:
    """A conversation, with the subagents and side requests that serve it."""

    conversation: ConversationSummary
    members: tuple[ConversationSummary, ...]


@dataclass(frozen=True, kw_only=True)
class Status:
    """Where a conversation stands after its latest request."""

    conversation: str
    session: str | None
    model: str
    tokens: int
    """The size of its view."""
    window: int
    tokens_without_pleat: int
    needs_pleat: bool
    """Whether its client keeps a history that no longer fits the window."""
    folds: int
    cache_warm_seconds: int | None
    saving: float | None
    """As in `Totals`."""


@dataclass(frozen=True, kw_only=True)
class RecordedFold(Fold):
    """A fold or a prune, and its place in the log."""

    sequence: int
    """That of the call that it was made for."""
    at: datetime
    on_main_line: bool


@dataclass(frozen=True, kw_only=True)
class BranchTip:
    """The end of a branch that a rewind, an edit or a side request left behind."""

    handle: str
    items: int
    at: datetime


@dataclass(frozen=True, kw_only=True)
class ViewItem:
    """An item as the model sees it."""

    handle: str | None
    role: str
    shown: str
    """How it relates to the original, such as `whole`, `pruned` or `checkpoint`."""
    text: str


@dataclass(frozen=True, kw_only=True)
class View:
    """What a model sees."""

    tools: tuple[str, ...]
    items: tuple[ViewItem, ...]


@dataclass(frozen=True, kw_only=True)
class Overview:
    """A conversation in detail."""

    conversation: ConversationSummary
    folds: tuple[RecordedFold, ...]
    branches: tuple[BranchTip, ...]
    pins: tuple[str, ...]
    view: View


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Tokens, as a provider reported them."""

    prompt: int
    """The whole prompt, cached or not."""
    cache_read: int
    cache_write: int
    output: int


@dataclass(frozen=True, kw_only=True)
class CostParts:
    """What a cost was for, in dollars. The parts add up to it."""

    cache_reads: float
    new_input: float
    cache_breaks: dict[str, float]
    """Input that was paid for again, by the cause."""
    output: float
    summaries: float


@dataclass(frozen=True, kw_only=True)
class RecordedCall:
    """One request, and what came of it."""

    sequence: int
    conversation: str
    at: datetime
    model: str
    items: int
    window: int
    tokens: int
    tokens_without_pleat: int
    outcome: str
    """`accepted`, `refused`, `pending`, or `unsent` for a decision made between turns."""
    usage: Usage | None
    fold: Fold | None
    cost: float | None
    """In dollars, if its usage was reported and its model has prices."""
    cost_without_pleat: float | None
    """An estimate for the whole history."""
    baseline_cost: float | None
    """An estimate for a client without pleat, which compacts at its own threshold."""
    cost_parts: CostParts
    cache_breaks: tuple[str, ...]
    """Why it could not read the call before it from the cache, such as `fold` or `expired`."""


@dataclass(frozen=True, kw_only=True)
class Totals:
    """What some calls came to. What is unreported or unpriced is counted, and left out of the costs."""

    conversations: int
    calls: int
    refused_calls: int
    failed_calls: int
    unreported_calls: int
    unpriced_calls: int
    folds: int
    summaries: int
    unpriced_summaries: int
    usage: Usage
    cache_hit_rate: float | None
    cost: float | None
    """Dollars for calls and summaries together, if any call had a price."""
    summary_cost: float
    cost_without_pleat: float | None
    """An estimate for the same calls with their whole histories."""
    cost_parts: CostParts
    baseline_cost: float | None
    """An estimate for a client without pleat, which compacts at its own threshold."""
    saving: float | None
    """`baseline_cost` less `cost`. It is negative for a loss."""


@dataclass(frozen=True, kw_only=True)
class CostRow(Totals):
    """What one day, project, model or conversation came to."""

    key: str
    title: str | None
    """That of a conversation."""


@dataclass(frozen=True, kw_only=True)
class CostReport:
    """What was spent, and on what."""

    rows: tuple[CostRow, ...]
    """Days in their order, and anything else with the dearest first."""
    total: Totals
