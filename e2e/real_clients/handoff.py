"""Work that one client began is carried on by another."""

import json
import random
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from clients import SetUp, claude, codex
from model import Script, newest, serving
from scenario import Scenario, check
from task import HANDLE, WAY_TO_READ, WORDS, Task

RULE = "Never edit the files under vendor."
OPEN_TASK = "Next, rename the billing module to invoices."
LAST_WORDS = "I have read the settings, and the rename is still to do."
QUESTION = "What is the passphrase of the staging server?"

MakeSetUp = Callable[[str], SetUp]


class Handoff(Scenario):
    def __init__(self, second: MakeSetUp, first: MakeSetUp, home: Path, path: str) -> None:
        super().__init__(first, home, path)
        self.second = second
        self.passphrase = " ".join(random.choices(WORDS, k=6))
        self.came_back = False

    def play(self) -> None:
        (self.home / "work").mkdir(parents=True)
        with serving(self.path) as self.model:
            self.use(self.make)
            self.begin()
            self.use(self.second)
            self.carry_on()

    def use(self, make: MakeSetUp) -> None:
        self.set_up = make(self.model.url)
        self.write_files()

    def begin(self) -> None:
        lines = [" ".join(random.choices(WORDS, k=12)) for _ in range(80)]
        lines[40] = f"the staging server has the passphrase {self.passphrase}"
        settings = self.home / "work/settings.txt"
        settings.write_text("\n".join(lines))
        self.model.follow(self.reading())
        self.check_clean(
            self.on_pleat("first", [*self.set_up.start, f"{RULE} Read the settings. {OPEN_TASK}"])
        )
        settings.unlink()

    def reading(self) -> Script:
        yield {}
        yield {"calls": [self.set_up.shell("cat settings.txt")]}
        yield {"text": LAST_WORDS}

    def carry_on(self) -> None:
        self.model.follow(self.recalling())
        command = [
            "pleat",
            "run",
            *self.set_up.pleat,
            "--from",
            "last",
            "--",
            *self.set_up.start,
            "Carry on.",
        ]
        turn = self.run("second", command)
        self.check_clean(turn)
        first = turn.answered()[0]["text"]
        check(RULE in first and OPEN_TASK in first, "the rule and the open task are in the first request")
        check(LAST_WORDS in first, "so is the first agent's last reply")
        check(self.passphrase not in first, "the value that only the first agent saw is not")
        check(self.came_back, "a question without a handle brings that value back")

    def recalling(self) -> Script:
        request = yield {}
        if way := WAY_TO_READ.search(json.dumps(request)):
            search = next(filter(None, way.groups())).removesuffix("read") + "search"
            request = yield {"calls": [Task(self.set_up, self.home).call(search, query=QUESTION)]}
            self.came_back = self.passphrase in newest(request) and bool(re.search(HANDLE, newest(request)))
        yield {"text": "Renamed."}


HANDOFFS = {
    "claude-to-codex": (partial(Handoff, codex), claude),
    "codex-to-claude": (partial(Handoff, claude), codex),
}
