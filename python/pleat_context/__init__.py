"""A context engine for LLM agents: every request fits, stays valid and loses nothing.

`wrap` puts an `Engine` into an `openai` or `anthropic` client. The adapters for frameworks are the modules
`pleat_context.openai_agents` and `pleat_context.langchain`.
"""

from . import _native
from ._archive import Archive
from ._call import Attempt, Call
from ._conversation import Conversation
from ._engine import Engine
from ._errors import ConfigError, DoesNotFitError, InvalidInputError, NotFoundError, PleatError, StoreError
from ._prepared import Prepared
from ._types import Block, Dialect, Event, Fold, Hit, Item, Report, Turn
from ._wrap import wrap

__version__: str = _native.VERSION

__all__ = [
    "Archive",
    "Attempt",
    "Block",
    "Call",
    "ConfigError",
    "Conversation",
    "Dialect",
    "DoesNotFitError",
    "Engine",
    "Event",
    "Fold",
    "Hit",
    "InvalidInputError",
    "Item",
    "NotFoundError",
    "PleatError",
    "Prepared",
    "Report",
    "StoreError",
    "Turn",
    "wrap",
]
