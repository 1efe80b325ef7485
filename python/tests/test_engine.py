import copy
import json
import pickle
import sys
import threading
from datetime import timedelta

import pytest

import pleat_context
from pleat_context import ConfigError, DoesNotFitError, Engine, InvalidInputError, NotFoundError, StoreError
from support import FACT, WINDOW, history, page

FORMS = {"dict": lambda body: body, "str": json.dumps, "bytes": lambda body: json.dumps(body).encode()}


@pytest.mark.parametrize("form", FORMS)
def test_a_body_that_fits_comes_back_as_the_same_object(form):
    body = FORMS[form](history(2))
    prepared = Engine(window=WINDOW).prepare(body)
    assert prepared.body is body
    assert (prepared.report.changed, prepared.report.skip, prepared.report.fold) == (
        False,
        "under_trigger",
        None,
    )


@pytest.mark.parametrize("form", FORMS)
def test_a_folded_body_has_the_type_that_came_in(form):
    body = FORMS[form](history(30))
    untouched = copy.deepcopy(body)
    prepared = Engine(window=WINDOW).prepare(body)
    assert type(prepared.body) is type(body)
    assert body == untouched
    sent = prepared.body if form == "dict" else json.loads(prepared.body)
    assert sent["messages"][-1]["content"] == page(29)
    assert len(sent["messages"]) == prepared.report.items_after < prepared.report.items_before == 61
    assert prepared.report.fold.tokens_after <= WINDOW < prepared.report.fold.tokens_before


def test_lone_surrogates_and_other_scripts_survive_a_fold():
    body, text = history(30), "cut emoji \ud83d, \\\udc80, 折り目, 😀"
    body["messages"].append({"role": "user", "content": text})
    prepared = Engine(window=WINDOW).prepare(body)
    assert prepared.report.changed
    assert prepared.body["messages"][-1]["content"].endswith(text)


def test_a_fold_is_replayed_after_a_restart(tmp_path):
    first = Engine(store=tmp_path / "pleat.db", window=WINDOW).prepare(history(30))
    second = Engine(store=tmp_path / "pleat.db", window=WINDOW).prepare(history(31))
    assert second.report.replayed
    assert second.body["messages"][:-2] == first.body["messages"]


def test_what_was_folded_can_be_searched_read_and_forgotten():
    engine = Engine(window=WINDOW)
    report = engine.prepare(history(30)).report
    hit = engine.archive.search("ferry lighthouse")[0]
    assert (hit.excerpt, hit.line, hit.role, hit.conversation) == (FACT, 21, "tool", report.conversation)
    assert engine.archive.read(hit.handle) == page(0)
    assert FACT in engine.archive.run_tool("pleat_grep", {"handle": report.handle, "pattern": "ferry"})
    assert engine.archive.run_tool("read_page", "{}") is None
    assert engine.for_tenant("other").archive.search("ferry") == []
    assert engine.archive.within("other").conversations() == []
    assert engine.archive.conversations() == [report.conversation]

    engine.archive.forget(report.conversation)
    with pytest.raises(NotFoundError, match=hit.handle):
        engine.archive.read(hit.handle)


def test_a_pin_survives_a_forced_fold_and_a_dry_run_stores_nothing():
    engine = Engine(window=30_000)
    prepared = engine.prepare(history(20), pins=[2], force=True, dry_run=True)
    assert prepared.report.fold is not None
    assert FACT in json.dumps(prepared.body)
    assert engine.archive.conversations() == []


def test_a_request_for_compaction_is_folded_only_if_it_does_not_fit():
    size = Engine().prepare(history(20)).report.tokens_after
    near, over = (Engine(window=window) for window in (size * 9 // 8, size // 2))
    assert near.prepare(history(20), dry_run=True).report.changed
    assert not near.prepare(history(20), for_compaction=True).report.changed
    assert over.prepare(history(20), for_compaction=True).report.changed


def test_reported_usage_calibrates_the_count():
    engine = Engine(window=WINDOW)
    engine.prepare(history(2)).report_usage({"usage": {"prompt_tokens": 2_500}})
    assert 3_100 < engine.prepare(history(3)).report.tokens_after < 4_500


def test_a_reported_overflow_teaches_the_window():
    engine, body = Engine(), history(30)
    prepared = engine.prepare(body)
    assert prepared.report_error({"error": {"message": "Invalid API key"}}, 401) is False
    assert prepared.report_error(RuntimeError("prompt is too long: 20000 tokens > 8000 maximum")) is True
    report = engine.prepare(body).report
    assert (report.window, report.window_source, report.fold.reason) == (8_000, "learned", "overflow")


@pytest.mark.parametrize(
    "settings",
    [
        {"window": "8k", "auto": True, "trigger_share": 0.7, "exempt_tools": ["bash"], "store": None},
        {"models": {"gpt-*": {"window": 8_000}}},
        {"window": 8_000, "summarizer_timeout": timedelta(seconds=5), "summarizer": {"url": "none"}},
    ],
)
def test_any_key_of_the_config_is_a_keyword(settings):
    assert Engine(**settings).prepare(history(1)).report.window == 8_000


def test_keywords_override_the_file(tmp_path):
    (tmp_path / "pleat.toml").write_text('window = "9k"\nstore = "kept.db"')
    assert Engine(config=tmp_path / "pleat.toml").prepare(history(1)).report.window == 9_000
    assert Engine(config=tmp_path / "pleat.toml", window=7_000).prepare(history(1)).report.window == 7_000
    assert (tmp_path / "kept.db").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"windw": 5}, "did you mean `window`"),
        ({"window": -1}, "window"),
        ({"policy": object()}, "type object"),
        ({"summarizer": "ftp://127.0.0.1"}, "http"),
        ({"skills": "no-such-folder"}, "no folder at no-such-folder"),
        ({"config": "no-such.toml"}, "no-such.toml"),
        ({"providers": ["text"]}, "must be callable"),
        ({"providers": [len], "provider_deadline": -1}, "provider_deadline"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(ConfigError, match=message):
        Engine(**settings)


@pytest.mark.parametrize(
    "body", [b"", b"\xff", "{", {}, None, {"messages": {1}}, {"input": [], "n": float("nan")}]
)
def test_what_is_no_request_is_invalid_input(body):
    with pytest.raises(InvalidInputError):
        Engine().prepare(body)


def test_a_file_that_is_no_store_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text(page(1))
    with pytest.raises(StoreError, match=r"notes\.txt"):
        Engine(store=tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == page(1)


def test_a_request_that_cannot_fit_says_which_part_is_large():
    body = history(1)
    body["messages"].insert(0, {"role": "system", "content": page(1) * 20})
    with pytest.raises(DoesNotFitError) as caught:
        Engine(window=WINDOW).prepare(body)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.sizes["system"] > error.sizes["window"] == WINDOW
    assert "system" in str(error)


def test_other_threads_run_while_the_engine_works():
    engine, body, go, seen = Engine(window=WINDOW), json.dumps(history(200)).encode(), threading.Event(), []
    other = threading.Thread(target=lambda: (go.wait(), seen.append("other")))
    interval = sys.getswitchinterval()
    # With this interval, a thread gets the GIL only if its holder lets go of it.
    sys.setswitchinterval(1_000)
    try:
        other.start()
        go.set()
        engine.prepare(body)
        seen.append("prepared")
    finally:
        sys.setswitchinterval(interval)
    other.join()
    assert seen == ["other", "prepared"]


def test_everything_public_is_documented():
    classes = [each for each in map(vars(pleat_context).get, pleat_context.__all__) if isinstance(each, type)]
    members = [(name, value) for each in classes for name, value in vars(each).items() if name[0] != "_"]
    assert [name for name, value in members if callable(value) and not value.__doc__] == []
