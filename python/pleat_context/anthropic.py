"""The recall tools for Anthropic's tool runner. It needs the extra `pleat-context[anthropic]`."""

import asyncio
from collections.abc import Callable
from typing import Any

from anthropic import beta_async_tool, beta_tool
from anthropic.lib.tools import BetaAsyncFunctionTool, BetaFunctionTool

from ._recall import Recall

__all__ = ["async_recall_tools", "recall_tools"]


def recall_tools(recall: Recall) -> list[BetaFunctionTool[Any]]:
    """For `Anthropic().beta.messages.tool_runner`."""
    return [beta_tool(_function(recall, tool["name"]), **tool) for tool in recall.tools("messages")]


def async_recall_tools(recall: Recall) -> list[BetaAsyncFunctionTool[Any]]:
    """For `AsyncAnthropic().beta.messages.tool_runner`."""

    def as_tool(definition: dict[str, Any]) -> Any:
        async def run(**arguments: Any) -> str:
            return await asyncio.to_thread(_function(recall, definition["name"]), **arguments)

        return beta_async_tool(run, **definition)

    return [as_tool(definition) for definition in recall.tools("messages")]


def _function(recall: Recall, name: str) -> Callable[..., str]:
    def run(**arguments: Any) -> str:
        return recall.run_tool(name, arguments) or ""

    return run
