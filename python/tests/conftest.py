import os
from pathlib import Path

import pytest

from support import FakeProvider

# Before any framework is imported: nothing but the fake provider may be called, and not through a proxy.
for name in list(os.environ):
    if name.upper().startswith(
        ("OPENAI_", "ANTHROPIC_", "AWS_", "GEMINI_", "GOOGLE_", "LANGCHAIN_", "LANGSMITH_", "OTEL_")
    ):
        del os.environ[name]
os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false", OTEL_SDK_DISABLED="true")
os.environ.update(NO_PROXY="127.0.0.1", no_proxy="127.0.0.1")

BUILT_BY_CARGO = Path(__file__).parents[2] / "target/debug/fake-provider"


@pytest.fixture
def serve(monkeypatch):
    """Starts a fake provider with the given flags, and makes it every client's default."""
    started = []

    def start(*flags):
        provider = FakeProvider(os.environ.get("PLEAT_TEST_FAKE_PROVIDER", BUILT_BY_CARGO), flags)
        started.append(provider)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        return provider

    yield start
    for provider in started:
        provider.stop()


@pytest.fixture
def provider(serve, request):
    return serve(*getattr(request, "param", ()))


@pytest.fixture
def anyio_backend():
    return "asyncio"
