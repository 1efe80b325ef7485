"""The recall tools for Pydantic AI. It needs the extra `pleat-context[pydantic-ai]`."""

from typing import Any

from pydantic_ai import Tool

from ._recall import Recall

__all__ = ["recall_tools"]


def recall_tools(recall: Recall) -> list[Tool[Any]]:
    """For the `tools` of an `Agent` whose model calls through a client from `wrap`."""

    def as_tool(definition: dict[str, Any]) -> Tool[Any]:
        def run(**arguments: Any) -> str | None:
            return recall.run_tool(definition["name"], arguments)

        return Tool.from_schema(run, definition["name"], definition["description"], definition["parameters"])

    return [as_tool(definition) for definition in recall.tools("responses")]
