"""Each public method of the Rust library has a counterpart in Python, or a stated reason to have none."""

import inspect
import re
from pathlib import Path

import pytest

from pleat_context import Archive, Conversation, Engine

SOURCE = Path(__file__).parents[2] / "crates/pleat-context/src"

OFFERED = {
    "Engine": set(dir(Engine)),
    "EngineBuilder": set(inspect.signature(Engine).parameters),
    "Conversation": set(dir(Conversation)),
    "Archive": set(dir(Archive)),
}

# Counterparts that have other names.
RENAMED = {
    "Engine::builder": ["__init__"],
    "Engine::prepare_with": ["prepare"],
    "EngineBuilder::assembler": ["providers", "planners", "workspace", "provider_deadline", "context_budget"],
    "EngineBuilder::section": ["sections"],
    "Conversation::prepare_with": ["prepare", "fold", "preview_fold"],
    "Conversation::rewrite": ["redact", "strip_media", "replace_item", "merge_with_next"],
    "Archive::read": ["page"],
    "Archive::text": ["read"],
    "Archive::json": ["original"],
    "Archive::list": ["recent"],
    "Archive::list_groups": ["recent_groups"],
    "Archive::recall_tools": ["tools"],
    "Archive::totals_of": ["totals"],
}

REASONS = {
    "EngineBuilder::build": "Python has no builder: `Engine(...)` takes keywords",
    "Archive::try_tool": "it serves MCP's error flag, and `run_tool` gives the same text",
}


def public_methods(rust):
    """`Type::method` for each documented public method in the text of a Rust file."""
    for name, block in re.findall(r"^impl (\w+) \{$(.*?)^\}", rust, re.DOTALL | re.MULTILINE):
        for attributes, method in re.findall(
            r"((?:^ *#\[.*\n)*)^ *pub (?:\w+ )*fn (\w+)", block, re.MULTILINE
        ):
            if name in OFFERED and "doc(hidden)" not in attributes:
                yield f"{name}::{method}"


METHODS = sorted(
    method for file in SOURCE.rglob("*.rs") for method in public_methods(file.read_text(encoding="utf-8"))
)


def lacks_a_counterpart(method):
    kind, name = method.split("::")
    return method not in REASONS and not set(RENAMED.get(method, [name])) <= OFFERED[kind]


@pytest.mark.parametrize("kind", OFFERED)
def test_each_method_has_a_counterpart_or_a_reason(kind):
    methods = [method for method in METHODS if method.startswith(f"{kind}::")]
    assert len(methods) > 5
    assert list(filter(lacks_a_counterpart, methods)) == []


def test_the_tables_name_only_methods_that_exist():
    assert {*RENAMED, *REASONS} - set(METHODS) == set()


def test_a_new_method_would_be_missed_unless_it_is_hidden():
    rust = """impl Archive {
    #[must_use]
    pub const fn shred(&self) {}

    #[doc(hidden)]
    pub fn repair(&self) {}

    pub(crate) fn open(&self) {}

    pub fn search(&self) {}
}"""
    assert list(filter(lacks_a_counterpart, public_methods(rust))) == ["Archive::shred"]
