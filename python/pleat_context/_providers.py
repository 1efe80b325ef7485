"""The context providers that ship with pleat. Each goes into an Engine's `providers`."""

import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias


@dataclass(frozen=True)
class InstructionFiles:
    """Puts in the system prompt each `AGENTS.md` from the top of the repository down to the workspace."""

    also: Sequence[str] = ()
    """Other names to read, such as `CLAUDE.md`."""


@dataclass(frozen=True)
class MemoryNotes:
    """Gives each turn the passages that match it best, from the Markdown notes in a folder."""

    folder: str | os.PathLike[str]
    limit: int = 3
    """The most passages that one turn gets."""


@dataclass(frozen=True)
class EntrypointHints:
    """Names the files of the workspace that are a good place to start on a prompt."""

    limit: int = 5
    """The most files that one hint names."""


@dataclass(frozen=True)
class RetrievalRouting:
    """Says which of the agent's tools suits the question."""


ShippedProvider: TypeAlias = InstructionFiles | MemoryNotes | EntrypointHints | RetrievalRouting


def setup_of(provider: object) -> dict[str, Any]:
    """A provider, as the extension is told of it."""
    if isinstance(provider, ShippedProvider):
        return {"type": type(provider).__name__} | dataclasses.asdict(provider)
    name = getattr(provider, "__name__", type(provider).__name__)
    return {"type": "Callable", "name": name, "is_shared": getattr(provider, "is_shared", False) is True}
