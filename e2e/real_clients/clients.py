"""How a user has each client set up. Each names the provider in another of the places where clients look."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

PACKAGES = [
    "@anthropic-ai/claude-code@2.1.358",
    "@google/gemini-cli@0.72.0",
    "@openai/codex@0.177.3",
    "opencode-ai@1.19.5",
    "@earendil-works/pi-coding-agent@1.11.0",
]
WINDOW = 48_000
AWS_KEY = {
    "AWS_BEARER_TOKEN_BEDROCK": "dummy",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}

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
    edits_on_resume: bool = False
    """Whether it resumes with another history than it last sent, so that no request can extend the last."""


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


def claude_on_bedrock(url: str) -> SetUp:
    return claude_on_a_cloud("BEDROCK", {"ANTHROPIC_BEDROCK_BASE_URL": url, **AWS_KEY})


def claude_on_mantle(url: str) -> SetUp:
    return claude_on_a_cloud("MANTLE", {"ANTHROPIC_BEDROCK_MANTLE_BASE_URL": url, **AWS_KEY})


def claude_on_vertex(url: str) -> SetUp:
    """As for a gateway: Google's credentials would have to be exchanged for a token."""
    project = {"ANTHROPIC_VERTEX_PROJECT_ID": "p", "CLOUD_ML_REGION": "us-east5"}
    gateway = {"ANTHROPIC_VERTEX_BASE_URL": f"{url}/v1", "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1"}
    return claude_on_a_cloud("VERTEX", project | gateway)


def claude_on_foundry(url: str) -> SetUp:
    return claude_on_a_cloud(
        "FOUNDRY", {"ANTHROPIC_FOUNDRY_BASE_URL": url, "ANTHROPIC_FOUNDRY_API_KEY": "dummy"}
    )


def claude_on_a_cloud(name: str, variables: dict[str, str]) -> SetUp:
    switches = {f"CLAUDE_CODE_USE_{name}": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    return replace(claude(""), variables=switches | variables)


def gemini(url: str) -> SetUp:
    """With a key, and the base URL in the user's `.env`."""
    files = {".gemini/.env": f"GOOGLE_GEMINI_BASE_URL={url}\nGEMINI_API_KEY=dummy\n"}
    return gemini_set_up("gemini-api-key", {}, files)


def gemini_on_vertex(url: str) -> SetUp:
    return gemini_set_up("vertex-ai", {"GOOGLE_VERTEX_BASE_URL": url, "GOOGLE_API_KEY": "dummy"}, {})


def gemini_set_up(sign_in: str, variables: dict[str, str], files: dict[str, str]) -> SetUp:
    settings = {
        "security": {"auth": {"selectedType": sign_in}},
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
    }
    policy = """[[rule]]
toolName = "run_shell_command"
commandPrefix = ["cat", "pleat read", "pleat search"]
decision = "allow"
priority = 100
"""
    options = ["gemini", "--model", "gemini-3-flash-preview"]
    return SetUp(
        start=[*options, "-p"],
        resume=[*options, "--resume", "latest", "-p"],
        shell=lambda command: {"name": "run_shell_command", "arguments": {"command": command}},
        variables=variables | {"GEMINI_CLI_TRUST_WORKSPACE": "true"},
        files=files | {".gemini/settings.json": json.dumps(settings), ".gemini/policies/mine.toml": policy},
        edits_on_resume=True,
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
        claude_on_bedrock,
        claude_on_mantle,
        claude_on_vertex,
        claude_on_foundry,
        gemini,
        gemini_on_vertex,
        codex,
        codex_with_provider,
        opencode,
        opencode_with_anthropic,
        pi,
    )
}
