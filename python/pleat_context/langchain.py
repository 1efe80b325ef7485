"""pleat for LangChain and LangGraph agents. It needs the extra `pleat-context[langchain]`."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    convert_to_messages,
    convert_to_openai_messages,
)
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config
from langgraph.constants import TAG_NOSTREAM

from . import _json
from ._call import Call
from ._callbacks import AgentModel
from ._engine import Engine
from ._recall import Recall
from ._types import Dialect

__all__ = ["PleatMiddleware", "summarize_with"]

_UNSTREAMED: RunnableConfig = {"tags": [TAG_NOSTREAM]}


class PleatMiddleware(AgentMiddleware[Any, Any]):
    """Stands in for `SummarizationMiddleware`, and gives the agent the recall tools unless `recall` is false.

    It changes what the model is sent, and never the agent's state, which keeps the whole history. It reports
    each call's usage, and after an overflow it folds further and calls again. Unless `engine` has a
    summarizer, the agent's own model writes the narratives.

    The `thread_id` of a run's `configurable` is its session, and `pleat_user` there names its user.
    """

    def __init__(self, engine: Engine, *, recall: bool = True) -> None:
        super().__init__()
        self._engine = engine
        definitions = engine.archive.tools("responses") if recall else []
        self.tools = [_recall_tool(engine, definition) for definition in definitions]

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """Calls the model with a request that fits."""
        form = _form_of(request)
        call = self._call(form, form.ask_for_summary)
        while True:
            attempt = call.prepare()
            try:
                response = handler(form.request_for(attempt.body))
            except Exception as error:
                if not call.refused(error):
                    raise
            else:
                call.accepted(form.usage_of(response.result))
                return response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        """`wrap_model_call`, for asyncio."""
        form = _form_of(request)
        call = self._call(form, form.aask_for_summary)
        while True:
            attempt = await call.aprepare()
            try:
                response = await handler(form.request_for(attempt.body))
            except Exception as error:
                if not await asyncio.to_thread(call.refused, error):
                    raise
            else:
                await asyncio.to_thread(call.accepted, form.usage_of(response.result))
                return response

    def _call(self, form: "_Form", model: AgentModel) -> Call[dict[str, Any]]:
        engine, session = _for_the_run(self._engine), _configured("thread_id")
        return engine._call_with_model(form.body, model, dialect=form.dialect, session=session)


def summarize_with(model: BaseChatModel) -> Callable[[str], str]:
    """A summarizer for an `Engine` that asks `model`, and keeps its tokens out of the agent's stream."""
    return lambda prompt: str(model.invoke(prompt, config=_UNSTREAMED).text)


def _configured(key: str) -> str | None:
    """A value from the `configurable` of the run that is under way."""
    try:
        value = get_config().get("configurable", {}).get(key)
    except RuntimeError:  # No graph is running.
        return None
    return None if value is None else str(value)


def _for_the_run(engine: Engine) -> Engine:
    user = _configured("pleat_user")
    return engine if user is None else engine.for_user(user)


def _recall_tool(engine: Engine, definition: dict[str, Any]) -> BaseTool:
    def run(**arguments: Any) -> str | None:
        users, thread = _for_the_run(engine), _configured("thread_id")
        own = users.archive if thread is None else Recall(users, session=thread)
        return own.run_tool(definition["name"], arguments)

    name, description, schema = (definition[key] for key in ("name", "description", "parameters"))
    return StructuredTool(name=name, description=description, args_schema=schema, func=run)


class _Form(ABC):
    """A model request in one of pleat's dialects, and the way back."""

    dialect: Dialect
    body: dict[str, Any]

    def __init__(self, request: ModelRequest[Any]) -> None:
        self._request = request
        self._messages = [*filter(None, [request.system_message]), *request.messages]

    def request_for(self, body: dict[str, Any]) -> ModelRequest[Any]:
        if body is self.body:
            return self._request
        messages: list[Any] = self._messages_of(body)
        system = messages.pop(0) if isinstance(messages[0], SystemMessage) else None
        settings = self._request.model_settings
        if body.get("max_tokens") != self.body.get("max_tokens"):
            settings = settings | {"max_tokens": body["max_tokens"]}
        return self._request.override(system_message=system, messages=messages, model_settings=settings)

    def ask_for_summary(self, body: bytes) -> bytes:
        model, messages = self._summary_request(json.loads(body))
        return self._summary_reply(model.invoke(messages, config=_UNSTREAMED))

    async def aask_for_summary(self, body: bytes) -> bytes:
        model, messages = self._summary_request(json.loads(body))
        return self._summary_reply(await model.ainvoke(messages, config=_UNSTREAMED))

    def _summary_request(self, body: dict[str, Any]) -> tuple[Any, list[BaseMessage]]:
        """A request that goes on from the agent's last has the same tools, so that it finds the cache."""
        request = self._request
        settings = request.model_settings | self._summary_settings(body)
        if not body.get("tools"):
            return request.model.bind(**settings), self._messages_of(body)
        model = request.model.bind_tools(request.tools, tool_choice=body.get("tool_choice"), **settings)
        return model, self._messages_of(body)

    def _summary_settings(self, body: dict[str, Any]) -> dict[str, Any]:
        """Not every model takes an output limit by this name, so one is given only in place of another."""
        limit = body.get("max_tokens") or body.get("max_completion_tokens")
        return {"max_tokens": limit} if limit and "max_tokens" in self.body else {}

    def _summary_reply(self, message: AIMessage) -> bytes:
        return _json.encode(self._reply(message) | {"usage": self.usage_of([message])})

    def usage_of(self, messages: list[BaseMessage]) -> dict[str, Any] | None:
        usage = next((each.usage_metadata for each in messages if isinstance(each, AIMessage)), None)
        if usage is None:
            return None
        cache = usage.get("input_token_details", {})
        read, written = cache.get("cache_read") or 0, cache.get("cache_creation") or 0
        return self._usage(usage["input_tokens"], read, written, usage["output_tokens"])

    @abstractmethod
    def _messages_of(self, body: dict[str, Any]) -> list[BaseMessage]: ...

    @abstractmethod
    def _reply(self, message: AIMessage) -> dict[str, Any]: ...

    @abstractmethod
    def _usage(self, prompt: int, read: int, written: int, output: int) -> dict[str, Any]: ...


class _ChatForm(_Form):
    """For any model. An item that stays in view goes back to its own message, which may hold more."""

    dialect = "chat"

    def __init__(self, request: ModelRequest[Any]) -> None:
        super().__init__(request)
        self._items = [convert_to_openai_messages([message]) for message in self._messages]
        names = (getattr(request.model, field, None) for field in ("model_name", "model", "model_id"))
        self.body = {
            "model": next((name for name in names if isinstance(name, str)), ""),
            "messages": [item for items in self._items for item in items],
            "tools": [
                tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in request.tools
            ],
        }
        if limit := request.model_settings.get("max_tokens") or getattr(request.model, "max_tokens", None):
            self.body["max_tokens"] = limit

    def _messages_of(self, body: dict[str, Any]) -> list[BaseMessage]:
        originals = defaultdict(list)
        for message, items in zip(self._messages, self._items, strict=True):
            originals[_json.encode(items)].append(message)
        # From the end, since of messages that look alike it is the newest that stay in view.
        messages: list[BaseMessage] = []
        for item in reversed(body["messages"]):
            alike = originals[_json.encode([item])]
            messages += [alike.pop()] if alike else convert_to_messages([item])
        return messages[::-1]

    def _reply(self, message: AIMessage) -> dict[str, Any]:
        reason = message.response_metadata.get("finish_reason") or "stop"
        return {
            "choices": [{"index": 0, "message": convert_to_openai_messages(message), "finish_reason": reason}]
        }

    def _usage(self, prompt: int, read: int, written: int, output: int) -> dict[str, Any]:
        return {
            "prompt_tokens": prompt,
            "prompt_tokens_details": {"cached_tokens": read},
            "completion_tokens": output,
        }


class _MessagesForm(_Form):
    """For `ChatAnthropic`, whose signed thinking has rules that pleat can keep only in their own dialect."""

    dialect = "messages"

    def __init__(self, request: ModelRequest[Any]) -> None:
        super().__init__(request)
        model: Any = request.model
        bound = (
            model.bind_tools(request.tools, **request.model_settings).kwargs
            if request.tools
            else request.model_settings
        )
        self.body = model._get_request_payload(self._messages, **bound)

    def _messages_of(self, body: dict[str, Any]) -> list[BaseMessage]:
        kinds = {"system": SystemMessage, "user": HumanMessage, "assistant": AIMessage}
        system = [{"role": "system", "content": body["system"]}] if body.get("system") else []
        return [kinds[item["role"]](item["content"]) for item in system + body["messages"]]

    def _reply(self, message: AIMessage) -> dict[str, Any]:
        content, reason = (
            [{"type": "text", "text": message.text}],
            message.response_metadata.get("stop_reason"),
        )
        return {"type": "message", "role": "assistant", "content": content, "stop_reason": reason}

    def _usage(self, prompt: int, read: int, written: int, output: int) -> dict[str, Any]:
        return {
            "input_tokens": prompt - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "output_tokens": output,
        }


def _form_of(request: ModelRequest[Any]) -> _Form:
    is_anthropic = getattr(request.model, "_llm_type", None) == "anthropic-chat"
    return _MessagesForm(request) if is_anthropic else _ChatForm(request)
