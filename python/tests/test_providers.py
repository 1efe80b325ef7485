"""Gemini, and calls that pleat cannot fold."""

import json

import anthropic
import pytest
from google import genai
from google.genai import errors, types

from pleat_context import Engine, InvalidInputError, Recall, wrap
from support import WINDOW, page, talk

MODEL = "gemini-3-flash-preview"


def read_page(number: int) -> str:
    """Reads one page."""
    return page(number)


def google(provider):
    return genai.Client(api_key="dummy", http_options={"base_url": provider.url})


def contents(turns):
    roles = {"user": "user", "assistant": "model"}
    return [
        types.Content(role=roles[each["role"]], parts=[{"text": each["content"]}]) for each in talk(turns)
    ]


def watched_engine():
    events = []
    return Engine(window=WINDOW, summarizer="none", on_event=events.append), events


def test_prepare_takes_the_arguments_of_googles_client(provider):
    client, (engine, events) = google(provider), watched_engine()
    declared = {"name": "read_page", "parameters_json_schema": {"type": "object"}}
    config = types.GenerateContentConfig(
        system_instruction="Be brief.", tools=[{"function_declarations": [declared]}]
    )
    history = contents(0)
    provider.script_survey(thinking="The next page.")
    while True:
        prepared = engine.prepare({"model": MODEL, "contents": history, "config": config})
        reply = client.models.generate_content(**prepared.body)
        prepared.report_usage(reply)
        if not reply.function_calls:
            break
        answer = {"output": page(**reply.function_calls[0].args)}
        result = types.Part.from_function_response(name="read_page", response=answer)
        history += [reply.candidates[0].content, types.Content(role="user", parts=[result])]
    provider.assert_survey_went_well(events)


def test_an_overflow_from_googles_client_can_be_reported(provider):
    client, engine, request = google(provider), Engine(), {"model": MODEL, "contents": contents(30)}
    prepared = engine.prepare(request)
    with pytest.raises(errors.ClientError) as refusal:
        client.models.generate_content(**prepared.body)
    assert prepared.report_error(refusal.value)
    assert client.models.generate_content(**engine.prepare(request).body).text == "Done."


def test_a_recall_call_of_geminis_is_answered_by_name():
    call = {"functionCall": {"name": "pleat_search", "args": {"query": "ferry"}}}
    [item] = Recall(Engine(), session="s").answer(
        {"candidates": [{"content": {"role": "model", "parts": [call]}}]}
    )
    assert item["parts"][0]["functionResponse"]["name"] == "pleat_search"


def test_anthropics_tool_runner_folds(provider):
    engine, events = watched_engine()
    provider.script_survey()
    client = wrap(anthropic.Anthropic(), engine).with_options(max_retries=0)
    tools = [anthropic.beta_tool(read_page)]
    client.beta.messages.tool_runner(
        model="claude-test", max_tokens=500, messages=talk(0), tools=tools
    ).until_done()
    provider.assert_survey_went_well(events)
    assert provider.requests()[-1]["headers"]["user-agent"].startswith("Anthropic/Python")


def test_a_history_that_the_provider_holds_is_reported_once(caplog):
    engine = Engine()
    for _ in range(2):
        engine.prepare({"model": "gpt-5", "input": [{"type": "item_reference", "id": "msg_1"}]})
    [warning] = caplog.messages
    assert "goes unfolded" in warning
    assert "`store: false`" in warning


def test_a_converse_body_is_refused():
    body = {
        "system": [{"text": "Be brief."}],
        "messages": [{"role": "user", "content": [{"text": "Hello."}]}],
    }
    with pytest.raises(InvalidInputError, match="Converse"):
        Engine().prepare(json.dumps(body))
