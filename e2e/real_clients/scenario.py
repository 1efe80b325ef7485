"""One client's conversation: a long turn, a resumed one, and then life without pleat."""

import json
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from clients import WINDOW, Json, SetUp
from model import serving
from task import Task


class CheckFailed(Exception):
    pass


@dataclass(frozen=True)
class Turn:
    status: int
    output: str
    requests: list[Json]
    """What the provider got, as `/_fake/requests` lists it."""
    compactions: int

    def answered(self) -> list[Json]:
        return [r for r in self.requests if r["kind"] == "agent" and r["outcome"] == "answered"]

    def faults(self) -> list[str]:
        return [r["refusal"] or r["outcome"] for r in self.requests if r["outcome"] != "answered"]


class Scenario:
    def __init__(self, make: Callable[[str], SetUp], home: Path, path: str) -> None:
        self.make, self.home, self.path = make, home, path

    def play(self) -> None:
        (self.home / "work").mkdir(parents=True)
        with serving(self.path) as self.model:
            self.set_up = self.make(self.model.url)
            self.write_files()
            self.long_turn()
            self.resumed_turn()
            self.without_pleat()

    def write_files(self) -> None:
        for name, text in self.set_up.files.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(text)

    def long_turn(self) -> None:
        task = Task(self.set_up, self.home / "work")
        self.model.follow(task.script())
        turn = self.on_pleat("long", [*self.set_up.start, "Read all parts of the report."])
        self.check_long_turn(turn, task)
        if not self.set_up.through_serve:
            closing = re.findall(r"^pleat: (.*)", turn.output, re.MULTILINE)
            calls = sum(request["kind"] != "summary" for request in turn.requests)
            check(
                bool(closing) and closing[0].startswith(f"{calls} calls, "), f"it says: {' / '.join(closing)}"
            )

    def check_long_turn(self, turn: Turn, task: Task) -> None:
        self.check_clean(turn)
        grown = windows_grown(turn)
        check(grown >= 3, f"the tool loop grew to {grown:.1f} windows in {len(turn.answered())} calls")
        check(task.recall_tool is not None, f"the model is told to recall with {task.recall_tool}")
        check(task.was_out_of_view, "a search finds the item of a phrase that is out of view")
        check(task.came_back, "a read brings the exact phrase into the next request")

    def resumed_turn(self) -> None:
        before, conversations = self.model.ask("counters")["breaks"], self.conversations()
        turn = self.on_pleat("resumed", [*self.set_up.resume, "Anything else?"])
        self.check_clean(turn)
        is_asked = "Anything else?" in turn.answered()[0]["text"]
        if self.set_up.edits_on_resume:
            is_same = is_asked and self.conversations() == conversations
            check(is_same, "under a new pleat, its edited history is still the same conversation")
            stored = "".join(self.ask_pleat("export", name) for name in conversations)
            check(Task.is_whole_in(stored), "pleat still has the results that the client shortened")
        else:
            extends = is_asked and self.model.ask("counters")["breaks"] == before
            check(extends, "under a new pleat, the second turn extends the last request of the first")
        edited = [name for name, text in self.set_up.files.items() if (self.home / name).read_text() != text]
        check(not edited, "the user's files are as they were")

    def without_pleat(self) -> None:
        command = [*self.set_up.resume, "And now?"]
        if self.set_up.through_serve:
            command = ["direct" if word == "pleat" else word for word in command]
        turn = self.run("without", command)
        whole = max(turn.requests, key=lambda request: request["tokens"])
        if self.set_up.edits_on_resume:
            print(f"  seen: the client has shortened its history to {whole['tokens']:,} tokens")
        else:
            claim = f"the client still had its whole history, of {whole['tokens']:,} tokens"
            check(Task.is_whole_in(whole["text"]), claim)
        outcomes = ", ".join(request["outcome"] for request in turn.requests)
        print(f"  seen: without pleat it exits {turn.status}; its requests were {outcomes}")
        if self.set_up.way_out:
            way_out = ["pleat", "run", *self.set_up.pleat, *self.set_up.way_out]
            # After a failed turn, Codex needs one that succeeds before it will compact.
            compacted = any(self.run("way-out", way_out).compactions for _ in range(2))
            after = self.run("after", command)
            works = compacted and after.status == 0 and after.answered() and not after.faults()
            check(bool(works), "once it has compacted under pleat, it goes on without")

    @staticmethod
    def check_clean(turn: Turn) -> None:
        facts = (turn.status, turn.faults(), turn.compactions)
        claim = "exit {}, invalid or oversized requests {}, compactions by the client {}".format(*facts)
        check(facts == (0, [], 0) and bool(turn.answered()), claim)

    def on_pleat(self, name: str, command: list[str]) -> Turn:
        if not self.set_up.through_serve:
            return self.run(name, ["pleat", "run", *self.set_up.pleat, "--", *command])
        serve = ["pleat", "serve", *self.set_up.pleat]
        with subprocess.Popen(serve, env=self.environment(), cwd=self.home, stderr=subprocess.PIPE) as proxy:
            try:
                proxy.stderr.readline()
                return self.run(name, command)
            finally:
                proxy.terminate()

    def run(self, name: str, command: list[str]) -> Turn:
        seen, compactions = self.model.ask("counters")["calls"], self.model.compactions
        log = self.home / f"{name}.log"
        with log.open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            ended = subprocess.run(
                command, env=self.environment(), cwd=self.home / "work", timeout=1800, check=False, **streams
            )
        requests = self.requests(name, seen)
        return Turn(ended.returncode, log.read_text(), requests, self.model.compactions - compactions)

    def requests(self, name: str, seen: int) -> list[Json]:
        """Those after the first `seen`. They are kept for a look after a failure."""
        requests = self.model.ask(f"requests?from={seen}")
        (self.home / f"{name}.requests.json").write_text(json.dumps(requests))
        return requests

    def conversations(self) -> set[str]:
        return {conversation["id"] for conversation in json.loads(self.ask_pleat("list", "--json"))}

    def ask_pleat(self, *words: str) -> str:
        return subprocess.check_output(["pleat", *words], env=self.environment(), cwd=self.home, text=True)

    def environment(self) -> dict[str, str]:
        return {"HOME": str(self.home), "PATH": self.path, **self.set_up.variables}


def windows_grown(turn: Turn) -> float:
    """A lower bound: it misses what was added in the step of a fold."""
    sizes = [request["tokens"] for request in turn.answered()]
    return (sizes[0] + sum(max(later - earlier, 0) for earlier, later in pairwise(sizes))) / WINDOW


def check(holds: bool, claim: str) -> None:
    if not holds:
        raise CheckFailed(claim)
    print(f"  ok: {claim}", flush=True)
