"""A caller's own section, clock, counter and background narratives, and settings that cannot apply."""

import json
import threading
import time
from datetime import datetime, timezone

import pytest

from pleat_context import ConfigError, Engine
from support import NARRATIVE, WINDOW, talk

CONFIRMATIONS = {"phrases": ["yes, delete it"], "expire_after": "10m"}


def chat(turns):
    return {"model": "gpt-5", "messages": talk(turns)}


def test_a_section_stands_in_the_checkpoint():
    engine = Engine(
        window=WINDOW, sections={"Basket": lambda id: f"Two tickets, in {id}.", "Bare": lambda _: None}
    )
    conversation = engine.conversation("shop", "chat", model="gpt-5")
    conversation.extend(talk(20))
    request = json.dumps(conversation.prepare().body)
    assert [text in request for text in ("Basket", "Two tickets, in shop.", "Bare")] == [True, True, False]


@pytest.mark.parametrize("now", [datetime(2030, 1, 1, tzinfo=timezone.utc), 1_893_456_000.0])
def test_the_clock_dates_the_items(now):
    item = Engine(clock=lambda: now).conversation("dated", "chat").append("Hello")
    assert item.at == datetime(2030, 1, 1, tzinfo=timezone.utc)


def test_a_counter_decides_what_fits():
    assert Engine(window=WINDOW).prepare(chat(4)).report.fold is None
    assert Engine(window=WINDOW, counter=len).prepare(chat(4)).report.fold is not None


def test_a_counter_that_fails_is_logged_and_the_default_counts(caplog):
    report = Engine(counter=lambda text: "many").prepare(chat(1)).report
    assert report.tokens_before == Engine().prepare(chat(1)).report.tokens_before
    assert "the counter failed" in caplog.text


def test_a_tokenizer_file_counts(tmp_path):
    model = {"type": "BPE", "unk_token": "?", "vocab": {"?": 0}, "merges": []}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"version": "1.0", "model": model}))
    by_file, by_length = Engine(tokenizer=tmp_path / "tokenizer.json"), Engine(counter=len)
    assert by_file.prepare(chat(2)).report.tokens_before == by_length.prepare(chat(2)).report.tokens_before
    with pytest.raises(ConfigError, match=r"missing\.json"):
        Engine(tokenizer=tmp_path / "missing.json")


def test_a_narrative_is_written_in_the_background_while_requests_go_on():
    began, may_finish, finished = threading.Event(), threading.Event(), threading.Event()

    def summarize(prompt):
        began.set()
        assert may_finish.wait(60)
        return NARRATIVE

    def listen(event):
        if event.type == "summary_finished":
            finished.set()

    engine = Engine(window=4 * WINDOW, summarizer=summarize, summarize_in_background=True, on_event=listen)
    turns = iter(range(1, 60))
    while not began.wait(0.02):
        assert engine.prepare(chat(next(turns))).report.fold is None
    may_finish.set()
    assert finished.wait(60)
    assert any(NARRATIVE in json.dumps(engine.prepare(chat(turn)).body) for turn in turns)


def test_a_confirmation_expires_where_pleat_keeps_the_history():
    now = [time.time()]
    conversation = Engine(confirmations=CONFIRMATIONS, clock=lambda: now[0]).conversation("ops", "chat")
    conversation.extend(["yes, delete it", {"role": "assistant", "content": "Soon."}, "Go on."])
    assert "yes, delete it" in json.dumps(conversation.prepare().body)
    now[0] += 601
    assert "yes, delete it" not in json.dumps(conversation.prepare().body)


def test_where_the_client_keeps_the_history_confirmations_are_warned_of_once(caplog):
    engine = Engine(confirmations=CONFIRMATIONS)
    engine.prepare(chat(1))
    engine.prepare(chat(2))
    assert len([line for line in caplog.messages if "`confirmations` cannot expire" in line]) == 1


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"serve": {"shadow": True}}, "`serve`"),
        ({"summarizer": str, "summarizer_url": "http://127.0.0.1:1/v1"}, "`summarizer.url`"),
        ({"summarizer_wait": "1s"}, "`summarizer.wait`"),
        ({"counter": len, "tokenizer": "tokenizer.json"}, "`tokenizer`"),
        ({"skills_index_budget": 500}, "`skills`"),
        ({"context_budget": 500}, "`context_budget`"),
    ],
)
def test_a_setting_that_has_no_effect_is_warned_of(settings, named, caplog):
    Engine(**settings)
    [warning] = caplog.messages
    assert named in warning
    assert "no effect" in warning
