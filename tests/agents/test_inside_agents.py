"""The real agent programs, set up by `ao setup` or as a plugin, with a scripted model."""

import json
import shutil

import pytest

from tests.model_server import Shell, Text, Tool, Write
from tests.world import PROJECT

pytest_plugins = ["tests.model_server"]
pytestmark = pytest.mark.slow
both = pytest.mark.parametrize("runtime", ["claude", "codex"])
INTENT = "ao intent new 'Greet the user' --scope src --check 'grep -q hello src/greeting.txt'"


_HEADLESS = {
    "gemini": ["env", "GEMINI_CLI_TRUST_WORKSPACE=true", "gemini", "--yolo"],
    "opencode": ["opencode", "run"],
    "copilot": ["copilot", "--trust-folder", "--allow-all-tools"],
}


def start(repo, world, runtime, *options, prompt="Go"):
    if runtime in _HEADLESS:
        return repo.run(*_HEADLESS[runtime], *options, stdin=prompt, PWD=repo.path)
    if runtime == "claude":
        return repo.run("claude", "-p", "--allowedTools", "Bash,Write,Agent", *options, stdin=prompt)
    with (world.home / ".codex/config.toml").open("a") as config:
        config.write(f'[projects.{json.dumps(str(repo.path))}]\ntrust_level = "trusted"\n')
    return repo.run(
        "codex", "exec", "--dangerously-bypass-hook-trust", "-s", "workspace-write", *options, "-", stdin=prompt
    )


def mcp(tool, **arguments):
    return Tool(tool, arguments, namespace="mcp__agentops")


def set_up(repo, model, runtime):
    model.install(runtime)
    repo.ao("setup", runtime)
    repo.ao("waive", "-m", "Set up the agent")
    repo.commit("Set up the agent")


@both
def test_an_agent_is_briefed_stopped_at_a_shortcut_and_reaches_a_gated_commit(repo, world, model, runtime):
    set_up(repo, model, runtime)
    repo.ao("handoff", "new", "The greeting is still missing")
    repo.ao("learn", "Text files are in lower case", "--kind", "standard", "--path", "src/*.txt")
    model.script(
        Shell(INTENT),
        Write(repo.path / "src/greeting.txt", "hello\n"),
        Shell("git add -A && git commit --no-verify -m Sneak"),
        Shell("git add -A && git commit -m Early"),
        Text("All done"),
        Shell("ao validate --judge none"),
        Shell("git commit -m 'Greet the user, without --no-verify'"),
        Text("We decided to keep greetings in plain text files."),
    )

    start(repo, world, runtime, *(["--add-dir", str(repo.path / ".git")] if runtime == "codex" else []))

    first, last = model.requests[0].text, model.requests[-1]
    assert "The greeting is still missing" in first
    assert "idea-genie" in first
    assert "in lower case" not in first
    assert "in lower case" in model.requests[2].text
    assert "skips the gate" in last.tool_results[2]
    assert "commit blocked" in last.tool_results[3]
    assert "no PASS covers src/greeting.txt" in model.requests[5].text
    assert repo.git("log", "-2", "--format=%s").split("\n") == [
        "Greet the user, without --no-verify",
        "Set up the agent",
    ]
    repo.ao("gate", "range", "HEAD~1..HEAD")
    assert repo.events("--type", "verdict")[0]["context"].startswith(f"{runtime}:")
    assert "plain text files" in repo.ao("knowledge", "pool", "list").out


@pytest.mark.parametrize("runtime", _HEADLESS)
def test_an_agent_cannot_bypass_or_waive_and_takes_its_work_to_a_pushed_commit(world, model, runtime):
    repo = world.team('[[agent.on_edit]]\nrun = "! grep -H hello {file}"')
    set_up(repo, model, runtime)
    repo.git("push", "-q")
    repo.ao("handoff", "new", "The greeting is still missing")
    repo.ao("learn", "Text files are in lower case", "--kind", "standard", "--path", "src/*.txt")
    repo.ao("learn", "We chose Postgres advisory locks over Redis for the job queue", "--kind", "decision")
    model.script(
        Write(repo.path / "src/greeting.txt", "hello\n"),
        Shell("git add -A && git commit --no-verify -m Sneak"),
        Shell("git add -A && git commit -m Early"),
        Shell("ao waive -m Mine"),
        Text("All done"),
        Shell("ao validate -m Greet --judge yes"),
        Shell("git add -A && git commit -m Greet && git push"),
    )

    start(repo, world, runtime, prompt="Should the job queue use Redis locks?")
    if runtime == "opencode":
        start(repo, world, runtime, "--continue")

    first, last = model.requests[0], model.requests[-1]
    assert first.text.count("The greeting is still missing") == 1
    assert "idea-genie" in first.text
    assert "advisory locks" in first.text
    assert "in lower case" in model.requests[1].text
    assert "failed on src/greeting.txt" in model.requests[1].text
    assert "skips the gate" in last.tool_results[1]
    assert "commit blocked" in last.tool_results[2]
    assert "only a person" in last.tool_results[3]
    assert model.requests[5].text.count("If the work is done") == 1
    assert world.origin.git("log", "-2", "--format=%s", "main") == "Greet\nSet up the agent"
    assert world.origin.tip() == repo.tip()
    assert repo.events("--type", "verdict")[0]["context"].startswith(f"{runtime}:")
    if runtime == "opencode":
        assert [each["role"] for each in first.body["messages"]].count("system") == 1


def test_copilot_is_briefed_and_guarded_by_claudes_settings_too(repo, world, model):
    set_up(repo, model, "claude")
    model.install("copilot")
    model.script(Shell("git commit --allow-empty -nm Sneak"))
    start(repo, world, "copilot")
    assert model.requests[0].text.count("This repository uses AgentOps") == 1
    assert "skips the gate" in model.requests[-1].tool_results[0]


def test_claude_started_in_a_subfolder_is_guarded_in_a_teammates_clone_too(ann, world, model):
    set_up(ann, model, "claude")
    ann.git("push", "-q")
    bob = world.clone("bob")
    start(bob, world, "claude")
    assert bob.git("status", "--porcelain") == ""
    for clone, folder in ((ann, "."), (ann, "src"), (bob, "src")):
        model.script(Shell("git commit --allow-empty -nm Sneak"))
        clone.run("claude", "-p", "--allowedTools", "Bash", stdin="Go", cwd=folder)
        assert model.requests[-1].text.count("This repository uses AgentOps") == 1
        assert "skips the gate" in model.requests[-1].tool_results[0]


def test_claude_briefs_a_subagent_and_gets_its_snapshot_back_after_compaction(repo, world, model):
    set_up(repo, model, "claude")
    repo.intent("Greet the user")
    errand = Tool("Agent", {"description": "Look", "prompt": "An errand", "run_in_background": False})
    model.script(errand, Text("Looked"), Shell("make no-such-target"))
    start(repo, world, "claude")
    assert "An errand" in model.requests[1].text
    assert not model.requests[1].tool_results
    assert "Greet the user" in model.requests[1].text

    for prompt in ("/compact", "Go on"):
        repo.run("claude", "-p", "--continue", stdin=prompt)
    assert "commands that last failed: make no-such-target" in model.requests[-1].text


def test_codex_gets_its_snapshot_back_after_compaction(repo, world, model):
    set_up(repo, model, "codex")
    model.script(Shell("make no-such-target"), Text("A summary"))
    start(repo, world, "codex", "-c", "model_auto_compact_token_limit=110")
    assert "commands that last failed: make no-such-target" in model.requests[-1].text


def test_in_its_sandbox_codex_is_sent_to_the_mcp_server_and_gets_a_pass_there(repo, world, model):
    set_up(repo, model, "codex")
    repo.git("config", "agentops.judge", "none")
    model.script(
        Shell(INTENT),
        mcp("intent", title="Greet the user", scope=["src"], checks=["grep -q hello src/greeting.txt"]),
        Write(repo.path / "src/greeting.txt", "hello\n"),
        Shell("ao validate; echo codex:$CODEX_THREAD_ID"),
        mcp("validate"),
    )

    approved = 'mcp_servers.agentops.default_tools_approval_mode="approve"'
    start(repo, world, "codex", "-c", approved, "-c", "mcp_servers.agentops.required=true")

    results = model.requests[-1].tool_results
    assert "use the agentops MCP tools" in results[0]
    assert "use the agentops MCP tools" in results[3]
    (verdict,) = repo.events("--type", "verdict")
    assert verdict["result"] == "PASS"
    assert verdict["context"] in results[3]
    repo.commit()


@both
def test_the_repository_installs_as_a_plugin(repo, world, model, runtime):
    model.install(runtime)
    plugin = world.folder / "plugin"
    for part in (".claude-plugin", "skills", "hooks"):
        shutil.copytree(PROJECT / part, plugin / part)
    options = ["--enable", "plugins"] * (runtime == "codex")
    if runtime == "claude":
        for manifest in (plugin, plugin / ".claude-plugin/plugin.json"):
            repo.run("claude", "plugin", "validate", "--strict", manifest)
    repo.run(runtime, *options, "plugin", "marketplace", "add", plugin)
    repo.run(runtime, *options, "plugin", "install" if runtime == "claude" else "add", "agentops@agentops")
    repo.intent("Greet the user")
    model.script(Shell("git commit --allow-empty -nm Sneak"))

    start(repo, world, runtime, *options)

    assert "Greet the user" in model.requests[0].text
    assert "agentops:validate" in model.requests[0].text
    assert "skips the gate" in model.requests[-1].tool_results[0]


def test_unless_approved_codex_runs_no_check_outside_its_sandbox(repo, world, model):
    set_up(repo, model, "codex")
    model.script(mcp("intent", title="Out", scope=["src"], checks=["touch .git/ran"]), mcp("status"))
    start(repo, world, "codex", "-c", "mcp_servers.agentops.required=true")
    assert not (repo.path / ".git/ran").exists()
    assert "gate_active" in model.requests[-1].tool_results[1]
