"""A call decides what to send and whether to try again, whoever drives it."""

import sqlite3

import openai
import pytest

from pleat_context import Engine, StoreError, wrap
from support import WINDOW, talk


def test_a_call_recovers_from_an_overflow(provider):
    call = Engine(window=10 * WINDOW).call({"model": "gpt-5", "max_tokens": 1234, "messages": talk(60)})
    with openai.OpenAI() as client:
        while True:
            attempt = call.prepare()
            try:
                call.accepted(client.chat.completions.create(**attempt.body))
                break
            except openai.APIError as error:
                assert call.refused(error)
    assert call.retries == 1
    assert attempt.report.fold.reason == "overflow"


def test_an_unreadable_request_goes_as_it_came():
    body = {"prompt": "Hello"}
    attempt = Engine().call(body).prepare()
    assert (attempt.body is body, attempt.report, attempt.bypass) == (True, None, "unreadable")


def test_when_the_store_fails_a_request_that_fits_goes_through(provider, tmp_path, caplog):
    engine = Engine(store=tmp_path / "pleat.db", window=WINDOW)
    database = sqlite3.connect(tmp_path / "pleat.db")
    database.execute("DROP TABLE sends")
    database.close()
    with wrap(openai.OpenAI(), engine) as client:
        client.chat.completions.create(model="gpt-5", max_tokens=1234, messages=talk(1))
        assert "as it came" in caplog.text
        with pytest.raises(StoreError):
            client.chat.completions.create(model="gpt-5", max_tokens=1234, messages=talk(60))
