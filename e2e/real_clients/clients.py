"""How a user has each client set up. Each names the provider in another of the places where clients look."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

PACKAGES = [
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.3",
    "opencode-ai@1.19.5",
    "@earendil-works/pi-coding-agent@1.11.0",
]
WINDOW = 48_000

Json = dict[str, Any]


@dataclass(frozen=True)
class SetUp:
    """A client whose base URL is the fake provider's."""

    start: list[str]
    resume: list[str]
    """Like `start`, it is followed by the prompt."""
    shell: Callable[[str], Json]
    """The call with which its model runs a command."""
    variables: dict[str, str]
    files: dict[str, str] = field(default_factory=dict)
    pleat: list[str] = field(default_factory=lambda: ["--window", str(WINDOW)])
    way_out: list[str] | None = None
    """What follows `pleat run` to have the client compact its own history."""
    through_serve: bool = False


def claude(url: str) -> SetUp:
    start = ["claude", "--allowedTools=Bash(cat:*)", "-p"]
    return SetUp(
        start=start,
        resume=[*start, "--continue"],
        shell=lambda command: {"name": "Bash", "arguments": {"command": command}},
        variables={
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        },
        way_out=["--", *start, "--continue", "/compact"],
    )


def claude_with_settings(url: str) -> SetUp:
    """The key is in `--settings` alone, so the client works only if those survive."""
    start = ["claude", "--settings", "../mine.json", "--model", "claude-sonnet-4-5", "-p"]
    mine = {"env": {"ANTHROPIC_API_KEY": "dummy"}, "permissions": {"allow": ["Bash(cat:*)"]}}
    return SetUp(
        start=start,
        resume=[*start, "--continue"],
        shell=claude(url).shell,
        variables={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
        files={
            ".claude/settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": url}}),
            "mine.json": json.dumps(mine),
        },
        way_out=["--", *start, "--continue", "/compact"],
    )


def codex(url: str) -> SetUp:
    """The built-in provider and the default model, which calls its tools from JavaScript."""

    def shell(command: str) -> Json:
        script = f"text((await tools.exec_command({json.dumps({'cmd': command})})).output)"
        return {"name": "exec", "input": script}

    # On this provider Codex has the server compact, which the fake cannot.
    return replace(codex_set_up([], shell, f'openai_base_url = "{url}/v1"\n'), way_out=None)


def codex_with_provider(url: str) -> SetUp:
    """A provider of the user's own, and a model that calls functions."""
    provider = f'{{name="mine",base_url="{url}/v1",env_key="OPENAI_API_KEY"}}'
    options = ["-c", "model_provider=mine", "-c", f"model_providers.mine={provider}", "-m", "gpt-5.5"]
    return codex_set_up(options, lambda command: {"name": "exec_command", "arguments": {"cmd": command}}, "")


def codex_set_up(options: list[str], shell: Callable[[str], Json], config: str) -> SetUp:
    start = ["codex", "exec", "--skip-git-repo-check", *options]
    compact = [*start, "-c", "model_auto_compact_token_limit=15000", "resume", "--last", "Say OK."]
    return SetUp(
        start=start,
        resume=[*start, "resume", "--last"],
        shell=shell,
        variables={"OPENAI_API_KEY": "dummy", "CODEX_API_KEY": "dummy"},
        files={
            ".codex/config.toml": f"{config}check_for_update_on_startup = false\nanalytics.enabled = false\n"
        },
        way_out=["--set", "trigger_cap=200k", "--", *compact],
    )


def opencode(url: str) -> SetUp:
    """A provider of the user's own, on Chat Completions. pleat takes the window from it."""
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "{env:MY_KEY}"},
        "models": {"m": {"limit": {"context": WINDOW, "output": 8_000}}},
    }
    config = {"model": "mine/m", "provider": {"mine": provider}, "permission": {"*": "ask", "bash": "allow"}}
    return opencode_set_up({"OPENCODE_CONFIG_CONTENT": json.dumps(config), "MY_KEY": "dummy"}, {}, [])


def opencode_with_anthropic(url: str) -> SetUp:
    """A provider from OpenCode's catalogue, on Messages."""
    config = {
        "$schema": "https://opencode.ai/config.json",
        "model": "anthropic/claude-haiku-4-5",
        "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}},
    }
    files = {".config/opencode/opencode.jsonc": f"// My gateway\n{json.dumps(config)}"}
    return opencode_set_up({"ANTHROPIC_API_KEY": "dummy"}, files, ["--window", str(WINDOW)])


def opencode_set_up(variables: dict[str, str], files: dict[str, str], pleat: list[str]) -> SetUp:
    offline = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"]
    return SetUp(
        start=["opencode", "run"],
        resume=["opencode", "run", "--continue"],
        shell=lambda command: {"name": "bash", "arguments": {"command": command}},
        variables=variables | {f"OPENCODE_DISABLE_{feature}": "1" for feature in offline},
        files=files,
        pleat=pleat,
    )


def pi(url: str) -> SetUp:
    """Through `pleat serve`. It has no MCP, so it recalls with the `pleat` command."""

    def provider(base: str) -> Json:
        models = [{"id": "m", "contextWindow": WINDOW, "maxTokens": 8_000}]
        return {"baseUrl": f"{base}/v1", "api": "openai-completions", "apiKey": "dummy", "models": models}

    providers = {"pleat": provider("http://127.0.0.1:7532"), "direct": provider(url)}
    start = ["pi", "--provider", "pleat", "--model", "m", "-p"]
    return SetUp(
        start=start,
        resume=[*start, "--continue"],
        shell=lambda command: {"name": "bash", "arguments": {"command": command}},
        variables={"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"},
        files={
            ".pi/agent/models.json": json.dumps({"providers": providers}),
            ".pi/agent/settings.json": json.dumps({"compaction": {"enabled": False}}),
        },
        pleat=["--window", str(WINDOW), "--upstream", url, "--set", "recall_command=pleat"],
        through_serve=True,
    )


SET_UPS: dict[str, Callable[[str], SetUp]] = {
    make.__name__.replace("_", "-"): make
    for make in (
        claude,
        claude_with_settings,
        codex,
        codex_with_provider,
        opencode,
        opencode_with_anthropic,
        pi,
    )
}
