"""A context engine for LLM agents: every request fits, stays valid and loses nothing.

`wrap` puts an `Engine` into an `openai` or `anthropic` client. The adapters for frameworks are the modules
`openai_agents` and `langchain`, and `anthropic` and `pydantic_ai` have recall tools.
"""

from . import _native
from ._archive import Archive
from ._archive_types import (
    Artifact,
    BranchTip,
    ConversationGroup,
    ConversationSummary,
    CostParts,
    CostReport,
    CostRow,
    Hit,
    Line,
    Matches,
    Overview,
    Page,
    Place,
    RecordedCall,
    RecordedFold,
    Status,
    Totals,
    Usage,
    View,
    ViewItem,
)
from ._call import Attempt, Call
from ._conversation import Conversation
from ._engine import Engine
from ._errors import ConfigError, DoesNotFitError, InvalidInputError, NotFoundError, PleatError, StoreError
from ._prepared import Prepared
from ._providers import EntrypointHints, InstructionFiles, MemoryNotes, RetrievalRouting
from ._recall import Recall
from ._types import Block, Dialect, Event, Fold, Item, NewItem, Report, Turn
from ._wrap import wrap

__version__: str = _native.VERSION

__all__ = [
    "Archive",
    "Artifact",
    "Attempt",
    "Block",
    "BranchTip",
    "Call",
    "ConfigError",
    "Conversation",
    "ConversationGroup",
    "ConversationSummary",
    "CostParts",
    "CostReport",
    "CostRow",
    "Dialect",
    "DoesNotFitError",
    "Engine",
    "EntrypointHints",
    "Event",
    "Fold",
    "Hit",
    "InstructionFiles",
    "InvalidInputError",
    "Item",
    "Line",
    "Matches",
    "MemoryNotes",
    "NewItem",
    "NotFoundError",
    "Overview",
    "Page",
    "Place",
    "PleatError",
    "Prepared",
    "Recall",
    "RecordedCall",
    "RecordedFold",
    "Report",
    "RetrievalRouting",
    "Status",
    "StoreError",
    "Totals",
    "Turn",
    "Usage",
    "View",
    "ViewItem",
    "wrap",
]
