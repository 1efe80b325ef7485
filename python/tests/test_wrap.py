import asyncio
import gzip
import inspect
import json

import anthropic
import httpx
import httpx2
import openai
import pydantic
import pytest

from pleat_context import DoesNotFitError, Engine, InvalidInputError, wrap
from support import NARRATIVE, STEPS, WINDOW, page, talk

pytestmark = pytest.mark.anyio

SCHEMA = {"type": "object", "properties": {"number": {"type": "integer"}}}


async def settled(value):
    """Lets one test drive a sync and an async client."""
    return await value if inspect.isawaitable(value) else value


async def drained(stream):
    return [event async for event in stream] if hasattr(stream, "__aiter__") else list(stream)


async def final(manager, getter):
    if hasattr(manager, "__aenter__"):
        async with manager as stream:
            return await getattr(stream, getter)()
    with manager as stream:
        return getattr(stream, getter)()


class Chat:
    clients = (openai.OpenAI, openai.AsyncOpenAI)
    getter = "get_final_completion"

    def resource(self, client):
        return client.chat.completions

    def request(self, items):
        tool = {"type": "function", "function": {"name": "read_page", "parameters": SCHEMA, "strict": True}}
        return {"model": "gpt-5", "messages": items, "tools": [tool]}

    def exchange(self, reply):
        if not (calls := reply.choices[0].message.tool_calls):
            return []
        name, arguments = calls[0].function.name, calls[0].function.arguments
        call = {"id": calls[0].id, "type": "function", "function": {"name": name, "arguments": arguments}}
        result = {"role": "tool", "tool_call_id": call["id"], "content": page(**json.loads(arguments))}
        return [{"role": "assistant", "tool_calls": [call]}, result]

    def text(self, reply):
        return reply.choices[0].message.content


class Responses(Chat):
    getter = "get_final_response"

    def resource(self, client):
        return client.responses

    def request(self, items):
        tool = {"type": "function", "name": "read_page", "parameters": SCHEMA}
        return {"model": "gpt-5", "input": items, "tools": [tool], "store": False}

    def exchange(self, reply):
        if (call := reply.output[-1]).type != "function_call":
            return []
        output = page(**json.loads(call.arguments))
        return [*reply.output, {"type": "function_call_output", "call_id": call.call_id, "output": output}]

    def text(self, reply):
        return reply.output_text


class Messages:
    clients = (anthropic.Anthropic, anthropic.AsyncAnthropic)
    getter = "get_final_message"

    def resource(self, client):
        return client.messages

    def request(self, items):
        tool = {"name": "read_page", "input_schema": SCHEMA}
        return {"model": "claude-test", "max_tokens": 500, "messages": items, "tools": [tool]}

    def exchange(self, reply):
        if (call := reply.content[-1]).type != "tool_use":
            return []
        result = {"type": "tool_result", "tool_use_id": call.id, "content": page(**call.input)}
        return [{"role": "assistant", "content": reply.content}, {"role": "user", "content": [result]}]

    def text(self, reply):
        return reply.content[0].text


@pytest.fixture(params=[Chat, Responses, Messages])
def api(request):
    return request.param()


@pytest.fixture(params=["sync", "async"])
async def client(request, api, provider):
    client = api.clients[request.param == "async"](max_retries=0)
    yield client
    await settled(client.close())


async def ask(api, client, items, streamed):
    resource, request = api.resource(client), api.request(items)
    if streamed:
        return await final(resource.stream(**request), api.getter)
    return await settled(resource.create(**request))


streamed_or_not = pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])


@streamed_or_not
async def test_a_tool_loop_runs_for_three_windows(provider, api, client, streamed):
    events, items = [], [{"role": "user", "content": "Survey the pages."}]
    wrapped = wrap(client, Engine(window=WINDOW, on_event=events.append))
    provider.script_survey()
    while exchange := api.exchange(await ask(api, wrapped, items, streamed)):
        items += exchange
    assert len(items) == 1 + 2 * STEPS
    provider.assert_survey_went_well(events)
    assert NARRATIVE in provider.requests()[-1]["body"]


@pytest.mark.parametrize(
    ("form", "streamed"), [("bad_request", False), ("bad_request", True), ("in_stream", True)]
)
async def test_an_overflow_is_folded_and_sent_again(provider, api, client, form, streamed):
    provider.control("faults", [{"overflow": form}])
    assert api.text(await ask(api, wrap(client), talk(10), streamed)) == "Done."
    first, second = provider.requests()
    assert second["tokens"] < first["tokens"] * 0.75


async def test_an_overflow_after_content_reaches_the_caller_and_the_next_call_is_smaller(
    provider, api, client
):
    wrapped = wrap(client)
    provider.control("faults", [{"overflow": "after_content"}])
    with pytest.raises((openai.APIError, anthropic.APIError, RuntimeError)):
        await ask(api, wrapped, talk(10), streamed=True)
    assert api.text(await ask(api, wrapped, talk(10), streamed=True)) == "Done."
    first, second = provider.requests()
    assert second["tokens"] < first["tokens"] * 0.75


@pytest.mark.parametrize("stream", [False, True])
async def test_usage_is_reported(provider, api, client, stream):
    engine, request = Engine(), api.request(talk(2))
    if stream and type(api) is Chat:
        request["stream_options"] = {"include_usage": True}
    provider.control("replies", [{"text": "Done.", "prompt_tokens": 2_500}])
    reply = await settled(api.resource(wrap(client, engine)).create(**request, stream=stream))
    assert not stream or await drained(reply)
    dialect = type(api).__name__.lower()
    assert 2_500 <= engine.prepare(request, dialect=dialect, dry_run=True).report.tokens_after < 2_700


async def test_copies_and_raw_responses_fold_and_the_original_does_not(provider, api, client):
    wrapped, request = wrap(wrap(client), Engine(window=WINDOW, summarizer="none")), api.request(talk(20))
    assert type(wrapped) is type(client)
    copy = wrapped.with_options(timeout=60, default_headers={"x-team": "maps"})
    raw = await settled(api.resource(copy).with_raw_response.create(**request))
    assert (api.text(await settled(raw.parse())), raw.status_code) == ("Done.", 200)
    raw = await settled(api.resource(copy).with_raw_response.create(**request, stream=True))
    assert await drained(await settled(raw.parse()))
    assert raw.elapsed.total_seconds() > 0
    assert await final(api.resource(copy).with_streaming_response.create(**request), "json")
    assert [each["headers"]["x-team"] for each in provider.control("requests")] == ["maps"] * 3

    with pytest.raises((openai.BadRequestError, anthropic.BadRequestError)):
        await settled(api.resource(client).create(**request))


async def test_parse_and_beta_fold(provider):
    class Answer(pydantic.BaseModel):
        pages: int

    engine, claude = Engine(window=WINDOW), {"model": "claude-test", "max_tokens": 500, "messages": talk(20)}
    gpt, anthropic_client = wrap(openai.OpenAI(), engine), wrap(anthropic.Anthropic(), engine)
    provider.control("replies", [{"text": '{"pages": 20}'}] * 3)
    assert [
        gpt.chat.completions.parse(model="gpt-5", messages=talk(20), response_format=Answer)
        .choices[0]
        .message.parsed,
        gpt.responses.parse(model="gpt-5", input=talk(20), text_format=Answer).output_parsed,
        anthropic_client.messages.parse(**claude, output_format=Answer).parsed_output,
    ] == [Answer(pages=20)] * 3
    assert anthropic_client.beta.messages.create(**claude).content[0].text == "Done."
    assert provider.control("counters")["overflows"] == 0


@streamed_or_not
async def test_other_errors_are_the_sdks_own(provider, api, client, streamed):
    provider.control("faults", [{"status": 429}])
    with pytest.raises((openai.RateLimitError, anthropic.RateLimitError)):
        await ask(api, wrap(client), talk(1), streamed)
    assert provider.control("counters")["calls"] == 1


async def test_a_request_that_cannot_fit_raises_pleats_error_and_is_not_sent(provider, api, client):
    request = api.request(talk(1))
    request["tools"][0].get("function", request["tools"][0])["description"] = page(1) * 20
    with pytest.raises(DoesNotFitError) as caught:
        await settled(api.resource(wrap(client, Engine(window=WINDOW))).create(**request))
    assert caught.value.sizes["tools"] > WINDOW
    assert provider.control("counters")["calls"] == 0


async def test_a_stream_is_passed_on_before_it_ends(provider, api, client):
    provider.control("faults", ["stall_mid_stream"])
    stream = await settled(api.resource(wrap(client)).create(**api.request(talk(1)), stream=True, timeout=60))
    assert await anext(stream) if hasattr(stream, "__anext__") else next(stream)
    await settled(stream.close())
    await asyncio.to_thread(provider.wait_for, "hangups")


def test_a_failed_summary_request_is_logged_and_the_call_goes_on(provider, caplog):
    provider.control("summary", {"status": 500})
    client = wrap(openai.OpenAI(), Engine(window=WINDOW))
    assert client.responses.create(model="gpt-5", input=talk(20)).output_text == "Done."
    assert "HTTP 500" in caplog.text


def test_other_routes_and_short_forms_go_out_as_they_came(provider):
    client = wrap(openai.OpenAI(), Engine(window=WINDOW))
    assert client.responses.create(model="gpt-5", input="Hello").output_text == "Done."
    assert json.loads(provider.requests()[0]["body"]) == {"model": "gpt-5", "input": "Hello"}
    claude = wrap(anthropic.Anthropic(), Engine(window=WINDOW))
    assert claude.messages.count_tokens(model="claude-test", messages=talk(20)).input_tokens > WINDOW


async def test_a_body_that_pleat_cannot_read_is_left_to_the_provider(provider, api, client):
    with pytest.raises((openai.BadRequestError, anthropic.BadRequestError)):
        await ask(api, wrap(client), 5, streamed=False)
    assert provider.control("counters")["calls"] == 1


def test_a_client_that_signs_its_bodies_is_refused(provider):
    client = anthropic.Anthropic(default_headers={"authorization": "AWS4-HMAC-SHA256 dummy"})
    with pytest.raises(InvalidInputError, match="signs its bodies"):
        wrap(client).messages.create(model="claude-test", max_tokens=500, messages=talk(1))


@pytest.mark.parametrize("http", [httpx, httpx2])
def test_the_users_own_http_client_still_does_the_sending(http):
    def answer(request):
        assert request.headers["x-team"] == "maps"
        chunk = {"choices": [{"index": 0, "delta": {"content": "Zipped."}}]}
        body = gzip.compress(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())
        headers = {"content-type": "text/event-stream", "content-encoding": "gzip"}
        return http.Response(200, headers=headers, stream=http.ByteStream(body))

    own = http.Client(transport=http.MockTransport(answer), headers={"x-team": "maps"})
    with wrap(openai.OpenAI(api_key="dummy", base_url="http://127.0.0.1", http_client=own)) as client:
        [chunk] = client.chat.completions.create(model="gpt-5", messages=talk(1), stream=True)
    assert chunk.choices[0].delta.content == "Zipped."
    assert own.is_closed


def test_only_the_engine_that_wrap_makes_for_itself_drops_conversations(monkeypatch):
    engines = []
    monkeypatch.setattr("pleat_context._wrap.folding_client", lambda _, engine, *__: engines.append(engine))
    for engine in (None, Engine()):
        wrap(openai.OpenAI(api_key="dummy", base_url="http://127.0.0.1"), engine)

    for number in range(20):
        image = {"url": "data:image/png;base64," + f"{number:04}" * 500_000}
        message = {"role": "user", "content": [{"type": "image_url", "image_url": image}]}
        for engine in engines:
            engine.prepare({"model": "gpt-5", "messages": [message]})
    private, passed = (len(engine.archive.conversations()) for engine in engines)
    assert private < passed == 20


def test_anything_else_is_refused():
    with pytest.raises(TypeError, match="not dict"):
        wrap({})
