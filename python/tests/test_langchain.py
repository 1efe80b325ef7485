import asyncio

import httpx
import pytest
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from pleat_context import Engine
from pleat_context.langchain import PleatMiddleware, summarize_with
from support import FACT, NARRATIVE, STEPS, WINDOW, history, page, talk


def gpt(**options):
    # A connection that outlived its event loop would fail whichever test is running when it is collected.
    client = httpx.AsyncClient(limits=httpx.Limits(max_keepalive_connections=0))
    return ChatOpenAI(model="gpt-5", http_async_client=client, **options)


MODELS = {
    "chat": lambda: gpt(use_responses_api=False),
    "responses": lambda: gpt(use_responses_api=True),
    "messages": lambda: ChatAnthropic(model="claude-test", max_tokens=500),
}
THREAD = {"configurable": {"thread_id": "survey"}, "recursion_limit": 200}


def surveyor(provider, model, engine):
    def read_page(number: int) -> str:
        """Reads a page."""
        return provider.read_page_then_recall(number)

    middleware, saver = [PleatMiddleware(engine)], InMemorySaver()
    return create_agent(
        model, [read_page], system_prompt="Be thorough.", middleware=middleware, checkpointer=saver
    )


def invoke(agent, messages, how="invoke"):
    if how == "invoke":
        return agent.invoke({"messages": messages}, THREAD)["messages"]
    return asyncio.run(agent.ainvoke({"messages": messages}, THREAD))["messages"]


@pytest.mark.parametrize(
    ("dialect", "how"),
    [("chat", "invoke"), ("chat", "ainvoke"), ("responses", "invoke"), ("messages", "invoke")],
)
def test_a_tool_loop_runs_for_three_windows_and_recalls(serve, dialect, how):
    provider, events, model = serve("--enforce", "bound-thinking"), [], MODELS[dialect]()
    engine = Engine(
        window=WINDOW, summarizer=summarize_with(model), on_event=events.append, binds_thinking=True
    )
    provider.script_survey(thinking=None if dialect == "chat" else "The next page.")
    messages = invoke(surveyor(provider, model, engine), ["Survey the pages."], how)
    provider.assert_survey_went_well(events)
    provider.assert_fact_was_recalled()
    assert NARRATIVE in provider.requests()[-1]["body"]
    assert "Be thorough." in provider.requests()[-1]["body"]
    assert [each.content for each in messages if each.name == "read_page"] == list(map(page, range(STEPS)))


@pytest.mark.parametrize(
    ("dialect", "how"), [("chat", "ainvoke"), ("responses", "invoke"), ("messages", "invoke")]
)
def test_an_overflow_teaches_the_window(provider, dialect, how):
    assert invoke(surveyor(provider, MODELS[dialect](), Engine()), talk(20), how)[-1].text == "Done."
    assert provider.requests()[0]["outcome"] == "overflowed"


@pytest.mark.parametrize("dialect", ["chat", "messages"])
def test_reported_usage_keeps_requests_within_a_window_that_counts_high(serve, dialect):
    provider = serve("--scale", "1.8")
    provider.script_survey()
    invoke(surveyor(provider, MODELS[dialect](), Engine(window=WINDOW)), ["Survey the pages."])
    assert provider.control("counters")["overflows"] == 0


def test_other_errors_are_raised_at_once(provider):
    provider.control("faults", [{"status": 401}])
    with pytest.raises(Exception, match="401"):
        invoke(surveyor(provider, MODELS["chat"](), Engine()), ["Hello"])
    assert provider.control("counters")["calls"] == 1


def test_the_narrative_stays_out_of_the_agents_stream(provider):
    model = MODELS["chat"]()
    agent = surveyor(provider, model, Engine(window=WINDOW, summarizer=summarize_with(model)))
    chunks = agent.stream({"messages": talk(20)}, THREAD, stream_mode="messages")
    assert "".join(chunk.text for chunk, _ in chunks) == "Done."
    assert NARRATIVE in provider.requests()[-1]["body"]


@pytest.mark.parametrize(
    ("dialect", "how"), [("chat", "invoke"), ("responses", "ainvoke"), ("messages", "invoke")]
)
@pytest.mark.parametrize("summarizer", [None, "none"])
def test_the_agents_own_model_writes_the_narratives_unless_told_not_to(provider, dialect, how, summarizer):
    engine = Engine(window=WINDOW, summarizer=summarizer, summary_budget=1.0)
    provider.script_survey()
    invoke(surveyor(provider, MODELS[dialect](), engine), ["Survey the pages."], how)
    assert (NARRATIVE in provider.requests()[-1]["body"]) == (summarizer is None)
    assert bool(provider.requests("summary")) == (summarizer is None)
    assert provider.control("counters")["refusals"] == []


def test_recall_stays_within_the_thread(provider):
    engine = Engine()
    engine.prepare(history(1), session="another")
    provider.control("replies", [{"calls": [{"name": "pleat_search", "arguments": {"query": "ferry"}}]}])
    messages = invoke(surveyor(provider, MODELS["chat"](), engine), ["When do we leave?"])
    assert [FACT in each.content for each in messages if each.name == "pleat_search"] == [False]
