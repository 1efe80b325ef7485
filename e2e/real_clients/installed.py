"""Clients that start as usual after `pleat install`: a long turn, `pleat uninstall`, a lost binary."""

import json
import os
import re
import shlex
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import clients
from clients import WINDOW, Json, SetUp
from model import Script, serving
from scenario import CheckFailed, Scenario, Turn, check
from task import Task

RULE = "Never touch the file ledger.db."
REQUEST = "Read all parts of the report."
PI_LIMITS = {"contextWindow": WINDOW, "maxTokens": 8_000}

# It runs the unit's command as a plain process, so that no service is registered anywhere.
SYSTEMCTL = """#!/bin/sh
case "$2" in
    restart)
        eval "set -- $(sed -n 's/^ExecStart=//p' "$HOME/.config/systemd/user/$3")"
        "$@" </dev/null >"$HOME/service.log" 2>&1 &
        echo $! >"$HOME/service.pid" ;;
    disable) kill "$(cat "$HOME/service.pid")" && rm "$HOME/service.pid" ;;
esac
"""


class Installed(Scenario, ABC):
    """What a plugin and a service share."""

    thinks = False
    """Whether the model thinks, and the provider binds that thinking to the history before it."""

    def play(self) -> None:
        (self.home / "work").mkdir(parents=True)
        (self.home / "bin").mkdir()
        self.program = self.home / "bin/pleat"
        self.program.symlink_to(Path(self.path.partition(":")[0]) / "pleat")
        with serving(self.path, thinks=self.thinks) as self.model:
            self.set_up = self.make(self.model.url)
            self.client = self.set_up.start[0]
            self.write_files()
            self.play_installed()

    @abstractmethod
    def play_installed(self) -> None: ...

    def environment(self) -> dict[str, str]:
        return super().environment() | {"PATH": f"{self.home / 'bin'}:{self.path}"}

    def pleat(self, *words: str) -> str:
        turn = self.run("-".join(words[:2]), [str(self.program), *words])
        if turn.status != 0:
            raise CheckFailed(f"`pleat {' '.join(words)}` failed: {turn.output}")
        return turn.output

    def install(self, *flags: str) -> None:
        self.pleat("install", self.client, *flags)
        check("already installed" in self.pleat("install", self.client, *flags), "it is installed, once")

    def uninstall(self) -> str:
        output = self.pleat("uninstall", self.client)
        own = self.set_up.files.items()
        edited = [name for name, text in own if (self.home / name).read_text() != text]
        places = ["*/skills/pleat", ".pi/agent/extensions/pleat", ".config/systemd", "*/*/pleat/installed"]
        left = [path for place in places for path in self.home.glob(place)]
        check(not edited + left, f"after `pleat uninstall`, files that are not as they were: {edited + left}")
        return output

    def first_and_long_turn(self) -> None:
        self.check_clean(self.run("first", [*self.set_up.start, f"{RULE} Is that clear?"]))
        task = Task(self.set_up, self.home / "work")
        self.model.follow(task.script())
        self.check_long_turn(self.run("long", [*self.set_up.resume, REQUEST]), task)

    def check_long_turn(self, turn: Turn, task: Task) -> None:
        super().check_long_turn(turn, task)
        check(RULE in turn.answered()[-1]["text"], "the rule from the first turn is still in view")
        status = self.pleat("status").strip()
        check(bool(re.search(r"· [1-9]\d* folds", status)), f"`pleat status` says: {status}")


class Plugin(Installed):
    def play_installed(self) -> None:
        self.install("--set", f"window={WINDOW}")
        self.first_and_long_turn()
        self.uninstall()
        turn = self.run("without", [*self.set_up.resume, "Anything else?"])
        self.check_clean(turn)
        check(RULE in turn.answered()[0]["text"], "without pleat, the same conversation resumes folded")
        self.lose_the_binary()

    def lose_the_binary(self) -> None:
        def script() -> Script:
            yield {}
            for part in range(20):
                if part == 3:
                    self.program.unlink()
                yield {"calls": [self.set_up.shell(f"cat part{part}.txt")]}
            yield {"text": "Read again."}

        self.install("--set", f"window={WINDOW}")
        self.model.follow(script())
        turn = self.run("lost", [*self.set_up.resume, "Read the first twenty parts again."])
        carries_on = turn.status == 0 and "Read again." in turn.output and turn.compactions > 0
        check(carries_on, "with the binary gone, the client compacts by itself and carries on")


class ThinkingPlugin(Plugin):
    thinks = True


class InteractivePlugin(Installed):
    """Claude Code in a terminal, which tmux provides."""

    def play_installed(self) -> None:
        self.install("--set", f"window={WINDOW}")
        task = Task(self.set_up, self.home / "work")
        self.tmux("new-session", "-d", "-x", "200", "-y", "50", shlex.join(self.set_up.start[:-1]))
        try:
            self.wait_for("\u276f")  # The prompt.
            self.type(f"{RULE} Is that clear?", until="pleat: .* of 48k")
            self.model.follow(task.script())
            seen, self.model.compactions = self.model.ask("counters")["calls"], 0
            self.type(REQUEST, until="The report is read")
            shown = self.wait_for(r"pleat: .* of 48k · [1-9]\d* folds.*")
            self.check_long_turn(Turn(0, "", self.requests("long", seen), self.model.compactions), task)
            check(bool(shown), f"the status line shows: {shown.strip()}")
            check(bool(self.type("/pleat pin", until="Pinned pleat:")), "`/pleat pin` pins the request")
        finally:
            self.tmux("kill-server")

    def type(self, text: str, *, until: str) -> str:
        self.tmux("send-keys", "-l", text)
        self.wait_for(re.escape(text))
        self.tmux("send-keys", "Enter")
        return self.wait_for(until)

    def wait_for(self, pattern: str) -> str:
        deadline = time.monotonic() + 900
        while not (found := re.search(pattern, screen := self.tmux("capture-pane", "-p"))):
            (self.home / "screen.log").write_text(screen)
            if time.monotonic() > deadline:
                raise CheckFailed(f"the screen never showed {pattern!r}")
            time.sleep(1)
        return found[0]

    def tmux(self, *words: str) -> str:
        command = ["tmux", "-u", "-S", self.home / "tmux.socket", *words]
        where = {"env": self.environment() | {"LANG": "C.UTF-8"}, "cwd": self.home / "work"}
        return subprocess.run(command, capture_output=True, text=True, check=True, **where).stdout

    def write_files(self) -> None:
        super().write_files()
        settled = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"]},
            "projects": {str(self.home / "work"): {"hasTrustDialogAccepted": True}},
        }
        (self.home / ".claude.json").write_text(json.dumps(settled))


class Service(Installed):
    def play_installed(self) -> None:
        (self.home / "bin/systemctl").write_text(SYSTEMCTL)
        (self.home / "bin/systemctl").chmod(0o755)
        try:
            self.install("--set", f"window={WINDOW}")
            unit = self.home / f".config/systemd/user/pleat-{self.client}.service"
            verified = self.run("verify", ["systemd-analyze", "verify", str(unit)])
            check((verified.status, verified.output) == (0, ""), "the unit passes `systemd-analyze verify`")
            self.first_and_long_turn()
            advice = re.search(r"pleat run -- .*", self.uninstall())
            check(bool(advice), f"it names the way out: {advice and advice[0]}")
        finally:
            with suppress(FileNotFoundError, ProcessLookupError):
                os.kill(int((self.home / "service.pid").read_text()), signal.SIGTERM)


def pi(url: str) -> SetUp:
    """A provider of the user's own, on Chat Completions."""
    models = [{"id": "m", **PI_LIMITS}]
    return pi_set_up("mine", "m", {"baseUrl": f"{url}/v1", "api": "openai-completions", "models": models})


def pi_with_anthropic(url: str) -> SetUp:
    """A model from pi's catalogue, on Messages."""
    model = "claude-opus-5-6"
    return pi_set_up("anthropic", model, {"baseUrl": url, "modelOverrides": {model: PI_LIMITS}})


def pi_set_up(provider: str, model: str, settings: Json) -> SetUp:
    start = ["pi", "--provider", provider, "--model", model, "-p"]
    files = {".pi/agent/models.json": json.dumps({"providers": {provider: settings | {"apiKey": "dummy"}}})}
    return replace(clients.pi(""), start=start, resume=[*start, "--continue"], files=files)


INSTALLED: dict[str, tuple[type[Installed], Callable[[str], SetUp]]] = {
    "claude-installed": (Plugin, clients.claude),
    "claude-installed-thinking": (ThinkingPlugin, clients.claude),
    "claude-installed-interactive": (InteractivePlugin, clients.claude),
    "pi-installed": (Plugin, pi),
    "pi-installed-thinking": (ThinkingPlugin, pi_with_anthropic),
    "codex-installed": (Service, clients.codex),
    "opencode-installed": (Service, clients.opencode_with_anthropic),
}
