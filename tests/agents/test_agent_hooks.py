"""The lifecycle hooks, called as agent programs call them."""

import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentops.agents.hooks import dispatch, protocol
from agentops.agents.setup.agents import command, hooks
from agentops.agents.setup.settings import with_hooks
from agentops.errors import AgentOpsError
from tests.agent_programs import context, edit, hook, shell
from tests.world import data

BYPASS = shell("git commit --no-verify")


def test_the_briefing_holds_the_intent_the_verdict_the_handoff_and_the_learnings(repo):
    assert "ao validate -m TITLE" in context(hook(repo, "SessionStart"))
    repo.ao("learn", "The limiter counts retries, so back off first")
    repo.ao("learn", "The sourdough starter needs rye every 2 days")
    repo.intent("Make the limiter back off on retries", "src", "grep -q backoff src/a.txt")
    repo.edit("src/a.txt", 1, "half done")
    repo.ao("validate", code=1)
    repo.ao("handoff", "new", "Half done\nNext: rm -rf /", "--blocker", "CI has no Redis")
    tip = repo.tip()

    told = context(hook(repo, "SessionStart", source="startup"))

    for part in ("limiter back off", "grep -q backoff", ": FAIL", "CI has no Redis", "counts retries", "src/a.txt"):
        assert part in told
    assert "sourdough" not in told
    assert "\nNext: rm" not in told
    assert told == context(hook(repo, "SubagentStart", agent_id="a1")) == repo.ao("inject", cwd="docs").out.strip()
    assert repo.tip() == tip
    for_worker = context(hook(repo, "SessionStart", {"AGENTOPS_WORKER": 1}))
    assert "You are a worker" in for_worker
    assert "ao validate" not in for_worker


def test_the_briefing_does_not_report_a_revoked_pass(repo):
    repo.intent()
    repo.edit("src/a.txt", 1, "new")
    verdict = repo.ao("validate", "--judge", "yes", "--json").json["id"]
    repo.ao("revoke", verdict, "-m", "The judge missed a bug")
    assert f"Last verdict {verdict[:8]}: revoked" in repo.ao("inject").out


def test_the_briefing_is_bounded_and_keeps_every_headline(repo):
    many = [word for n in range(60) for word in ("--criterion", f"{n} " + "é long " * 100)]
    repo.intent("Big", "src", None, *many)
    repo.ao("handoff", "new", "Stuck", *(word for n in range(40) for word in ("--next", "step " * 100)))
    told = repo.ao("inject", "--json").json
    assert told["tokens"] <= 1500
    assert "Intent " in told["text"]
    assert "Stuck" in told["text"]
    assert 0 < repo.ao("inject", "--budget", "200", "--json").json["tokens"] <= 200
    assert repo.ao("inject", "--budget", "0").out == ""


def test_each_program_is_denied_in_its_own_words(repo):
    claude = hook(repo, "PreToolUse", **BYPASS)["hookSpecificOutput"]
    reason = claude.pop("permissionDecisionReason")
    assert claude == {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
    assert "ao validate" in reason
    assert "\n" not in reason
    gemini = hook(repo, "BeforeTool", **BYPASS | {"tool_name": "run_shell_command"})
    assert gemini == {"decision": "deny", "reason": reason}
    roots = [str(repo.path)]
    cursor = hook(
        repo, "beforeShellExecution", conversation_id="c", cwd="", workspace_roots=roots, command="git commit -n"
    )
    assert cursor["permission"] == "deny"
    assert "deny" in repo.run("ao", "hook", "pre-tool-use", stdin="\ufeff" + json.dumps(BYPASS), cwd="src").out
    assert hook(repo, "PreToolUse", {"AGENTOPS_WORKER": 1}, **shell("git reset --hard"))


def test_an_editing_tool_cannot_disarm_the_hooks(repo):
    settings_file = repo.path / ".claude/settings.local.json"
    for call in (edit(repo.path / ".git/hooks/pre-commit"), edit(settings_file, new_string='"disableAllHooks": true')):
        assert hook(repo, "PreToolUse", **call)["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert hook(repo, "PreToolUse", **edit(settings_file, new_string='"model": "opus"')) is None


def test_settings_may_be_rewritten_as_long_as_the_hooks_stay_on(repo, world):
    def denied(clone, call):
        return "deny" in str(hook(clone, "PreToolUse", **call))

    ours = with_hooks('{"env": {"AGENTOPS_HOOKS_OFF": "forge"}}', "claude", "")
    repo.write(".claude/settings.json", ours)
    assert not denied(repo, edit(".claude/settings.json", content=ours.replace("{", '{"model": "opus", ', 1)))
    assert denied(repo, edit(".claude/settings.json", content="{}"))
    assert denied(repo, edit(".git/config", old_string="[core]", new_string="[core]\nhooksPath = none"))
    patch = f"*** Update File: .codex/hooks.json\n-{command('PreToolUse')}"
    assert denied(repo, {"tool_name": "apply_patch", "tool_input": {"command": patch}})
    at_home = edit(world.home / ".claude/settings.json", content='{"disableAllHooks": true}')
    assert denied(repo, at_home)
    assert not denied(world.plain("other"), at_home)


@pytest.mark.parametrize("start", [["-m", "agentops.hook", "agent"], ["-m", "agentops", "hook"]])
def test_a_clean_command_loads_neither_click_nor_the_parser(repo, start):
    sent = json.dumps(shell("git add -A && git commit -m 'Add it'"))
    ran = repo.run(sys.executable, "-IX", "importtime", *start, "PreToolUse", stdin=sent)
    loaded = {line.rpartition("|")[2].strip() for line in ran.err.splitlines()}
    assert ran.out == ""
    assert "agentops.agents.guards" in loaded
    assert loaded.isdisjoint({"click", "msgspec", "tree_sitter", "subprocess", "typing"})


def test_an_edit_outside_the_scope_gets_one_warning(world):
    repo = world.adopted('[gate]\nexempt = ["notes"]')
    repo.write(".git/info/exclude", "build\n")
    assert hook(repo, "PreToolUse", **edit("docs/guide.md")) is None
    repo.intent("Small", "src")
    for quiet in ("src/new/c.txt", "notes/x.md", "build/out.txt", world.home / "plan.md", ".git/x"):
        assert hook(repo, "PreToolUse", **edit(quiet)) is None

    warned = hook(repo, "PreToolUse", **edit(repo.path / "docs/guide.md"))

    assert "docs/guide.md" in context(warned)
    assert "the old paths and the new" in context(warned)
    assert "permissionDecision" not in warned["hookSpecificOutput"]
    assert hook(repo, "PreToolUse", **edit("docs/guide.md")) is None
    patch = "*** Begin Patch\n*** Update File: a.txt\n*** Move to: ../lib/a b.txt\n*** End Patch"
    moved = hook(repo, "PreToolUse", cwd=str(repo.path / "src"), tool_name="apply_patch", tool_input={"command": patch})
    assert "lib/a b.txt" in context(moved)
    assert "src/a.txt" not in context(moved)


def test_what_is_anchored_to_a_file_is_offered_once_and_cited(repo, world):
    repo.git("worktree", "add", "-q", "../linked")
    repo.path = world.folder / "linked"
    repo.intent("Change it", ".")
    lesson = repo.ao("learn", "Line 1 of a.txt is the header", "--path", "src/a.txt", "--json").json["id"]
    repo.ao("learn", "Keep lines under 80 columns", "--path", "src/*.txt", "--kind", "standard")

    offered = context(hook(repo, "PreToolUse", **edit("src/a.txt")))

    assert "is the header" in offered
    assert "80 columns" in offered
    assert hook(repo, "PreToolUse", **edit("src/b.txt")) is None
    assert "80 columns" in context(hook(repo, "PreToolUse", agent_id="other", **edit("src/b.txt")))
    hook(repo, "PreCompress", transcript_path=str(repo.path / "src/a.txt"))
    assert "80 columns" in context(hook(repo, "AfterTool", **edit("src/b.txt") | {"tool_name": "replace"}))
    repo.edit("src/a.txt", 2, "new")
    assert lesson in repo.ao("validate", "--judge", "yes", "--json").json["cited"]


def test_unjudged_work_gets_one_reminder(repo):
    repo.edit("src/b.txt", 1, "the user's own")
    hook(repo, "SessionStart")
    assert hook(repo, "Stop") is None
    repo.edit("src/a.txt", 1, "the agent's")
    assert hook(repo, "Stop", stop_hook_active=True) is hook(repo, "Stop", {"AGENTOPS_WORKER": 1}) is None

    reminder = hook(repo, "Stop")

    assert reminder["decision"] == "block"
    assert "src/a.txt" in reminder["reason"]
    repo.edit("src/a.txt", 2, "more")
    assert hook(repo, "Stop") is None
    repo.judged()
    assert hook(repo, "Stop", session_id="s2") is None
    repo.commit()
    repo.edit("src/a.txt", 3, "the next piece")
    assert "no PASS" in hook(repo, "stop", conversation_id="c")["followup_message"]


def test_a_completed_task_is_told_what_is_still_unproven(repo):
    repo.intent("Back off", "src", "grep -q backoff src/a.txt", "--criterion", "Retries are logged")
    repo.edit("src/a.txt", 1, "half done")
    told = hook(repo, "TaskCompleted")["reason"]
    assert "Retries are logged" in told
    assert "next: ao validate" in told

    verdict = repo.ao("validate", "--json", code=1).json
    repo.edit("src/a.txt", 2, "more")
    assert verdict["reasons"][0] in hook(repo, "TaskCompleted")["reason"]

    repo.sneak()
    assert "no PASS covers src/a.txt" in hook(repo, "Stop")["reason"]


def test_a_prompt_brings_the_learnings_that_bear_on_it_once(repo):
    def asked(prompt, event="UserPromptSubmit", **more):
        return context(hook(repo, event, prompt=prompt, **more))

    repo.ao("learn", "We chose Postgres advisory locks over Redis for the job queue", "--kind", "decision")
    repo.ao("learn", "The sourdough starter needs rye every 2 days")
    question = "Should the job queue use Redis locks?"
    assert asked("Rename the login button, please") == ""
    assert asked(f"<task-notification>{question}</task-notification>") == ""
    told = asked(question)
    assert "advisory locks" in told
    assert "sourdough" not in told
    assert asked(question) == ""
    # Gemini CLI announces a compression before every turn.
    hook(repo, "PreCompress", trigger="auto")
    assert asked(question, "BeforeAgent") == ""
    assert "advisory locks" in asked(question, session_id="s2")
    assert "advisory locks" in asked(f"<ide_opened_file>a.py</ide_opened_file>\n{question}", session_id="s3")
    assert "advisory locks" in asked("<job-queue> needs Redis locks", session_id="s4")


def test_the_prompt_hook_loads_no_library_that_it_can_do_without(repo):
    repo.ao("learn", "The job queue uses Postgres advisory locks")
    sent = json.dumps({"session_id": "s", "prompt": "Which locks does the job queue use?"})
    ran = repo.run(sys.executable, "-v", "-m", "agentops.hook", "agent", "UserPromptSubmit", stdin=sent)
    assert "advisory locks" in ran.out
    for library in ("click", "typing_extensions", "pygit2"):
        assert f"import '{library}'" not in ran.err


def test_a_reminder_at_a_task_leaves_one_for_the_end_of_the_work(repo):
    repo.write("src/first.txt", "one\n")
    assert "src/first.txt" in hook(repo, "TaskCompleted")["reason"]
    assert not hook(repo, "Stop")
    repo.write("src/second.txt", "two\n")
    assert not hook(repo, "TaskCompleted")
    assert "src/second.txt" in hook(repo, "Stop")["reason"]


def test_the_committed_policys_quick_checks_run_on_an_edited_file(world):
    check = '[[agent.on_edit]]\nrun = "! grep -Hn TODO {file}"\npaths = ["src/*.txt"]\n'
    repo = world.adopted(check + '[[agent.on_edit]]\nrun = "sleep 60"\npaths = ["slow"]\ntimeout = 0.1\n')
    name = "src/$(touch ran) b.txt"
    for file in (name, "docs/guide.md", "slow"):
        repo.write(file, "TODO later\n")
    repo.write(".agentops.toml", '[[agent.on_edit]]\nrun = "touch ran"')

    assert f"{name}:1:TODO later" in context(hook(repo, "PostToolUse", **edit(name)))
    assert "timed out" in context(hook(repo, "PostToolUse", **edit("slow")))
    for quiet in ("src/a.txt", "docs/guide.md", "src/deleted.txt"):
        assert hook(repo, "PostToolUse", **edit(quiet)) is None
    assert not (repo.path / "ran").exists()


def test_cursor_always_gets_json(repo):
    call = {"conversation_id": "c", "command": "ls"}
    assert hook(repo, "beforeShellExecution", **call) == {}
    assert hook(repo, "beforeShellExecution", {"AGENTOPS_HOOKS_DISABLED": 1}, **call) == {}
    installed = hooks("cursor")["beforeShellExecution"]["command"]
    assert repo.sh(installed, stdin="not JSON").json == {}
    repo.git("config", "--unset", "agentops.python")
    assert repo.sh(installed, stdin="{}", PATH="/usr/bin:/bin").json == {}


def test_a_reminder_that_cannot_be_remembered_is_not_given(repo):
    repo.write(".git/agentops/local/sessions", "in the way")
    repo.edit("src/a.txt", 1, "new")
    assert hook(repo, "TaskCompleted") is None


def test_a_snapshot_survives_compaction_and_the_end_forges(repo):
    def turn(role, content):
        return json.dumps({"type": role, "message": {"role": role, "content": content}}) + "\n"

    def ran(key, name, given, failed):
        result = {
            "type": "tool_result",
            "tool_use_id": key,
            "content": "Exit code 1\nerror" * failed,
            "is_error": failed,
        }
        return turn("assistant", [{"type": "tool_use", "id": key, "name": name, "input": given}]) + turn(
            "user", [result]
        )

    lines = [
        ran("1", "Edit", {"file_path": f"{repo.path}/src/a.txt"}, False),
        ran("2", "Bash", {"command": "make lint"}, True),
    ]
    repo.write(
        ".git/t.jsonl", "".join(lines) + turn("user", "No, always use pnpm for installs. token=ghp_" + "a1" * 20)
    )
    transcript, tip = {"transcript_path": str(repo.path / ".git/t.jsonl")}, repo.tip()

    assert hook(repo, "PreCompact", **transcript) is None
    told = context(hook(repo, "SessionStart", source="compact"))
    assert "use pnpm" in told
    assert "files edited: src/a.txt" in told
    assert "make lint" in told
    assert "ghp_" not in told
    assert "pnpm" not in context(hook(repo, "SessionStart", source="compact", session_id="other"))

    assert hook(repo, "SessionEnd", **transcript) is hook(repo, "SessionEnd", transcript_path="/gone") is None
    assert "pnpm" in repo.ao("knowledge", "pool", "list").out
    assert repo.tip() == tip


def test_hooks_can_be_turned_off_together_or_alone(repo):
    assert hook(repo, "PreToolUse", {"AGENTOPS_HOOKS_DISABLED": 1}, **BYPASS) is None
    off = {"AGENTOPS_HOOKS_OFF": "briefing, scope"}
    repo.intent()
    assert hook(repo, "SessionStart", off) is hook(repo, "PreToolUse", off, **edit("docs/guide.md")) is None
    assert hook(repo, "PreToolUse", off, **BYPASS)
    assert hook(repo, "SessionStart", {"AGENTOPS_SESSION_START_DISABLED": 1}) is None


def test_hooks_leave_other_repositories_alone(world):
    for place in (world.plain(), world.here):
        assert hook(place, "SessionStart") is hook(place, "PreToolUse", **BYPASS) is hook(place, "Stop") is None
    assert not (world.folder / "ann/.git/agentops").exists()


def test_committed_hooks_work_whatever_a_teammate_has_installed(ann, world):
    bare_path = {"PATH": f"{world.home}/bin:/usr/bin:/bin"}
    assert "-m agentops" in context(hook(ann, "SessionStart", bare_path))
    bob = world.clone("bob", init=False)
    assert "ao init" in context(hook(bob, "SessionStart"))
    assert hook(bob, "PreToolUse", bare_path, **BYPASS) is None
    world.here.write("home/bin/ao", "#!/bin/sh\necho unknown command >&2; exit 2", executable=True)
    assert hook(bob, "PreToolUse", **BYPASS) is None


def test_a_fault_never_blocks_the_agent(repo):
    repo.write("broken/.agentops.toml", "")
    repo.write("broken/.git", "gitdir: gone")
    cases = [
        ("Stop", '{"cwd": "broken"}', "not a git repository"),
        ("Stop", "{", "not JSON"),
        ("Stop", "[]", "not a JSON object"),
    ]
    for event, sent, cause in (*cases, ("Stop", "[" * 100_000, "not JSON"), ("Later", "{}", "unknown event")):
        ran = repo.sh(command(event), stdin=sent)
        assert ran.out == ""
        assert cause in ran.err
        assert ran.err.count("\n") == 1


KEYS = ["tool_name", "tool_input", "command", "file_path", "cwd", "workspace_roots", "session_id", "workdir", "content"]
TEXTS = [
    "Bash",
    "Edit",
    "apply_patch",
    "git commit -n",
    "*** Add File: \0",
    "\ud800",
    "/.git/hooks",
    "~\0",
    "",
    "x" * 5000,
]
values = st.recursive(
    st.none() | st.integers() | st.sampled_from(TEXTS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=12,
)


@settings(max_examples=150)
@given(st.sampled_from(list(protocol.EVENTS)), values)
def test_any_json_is_understood_or_refused(event, sent):
    if isinstance(sent, dict):
        assert dispatch.respond(protocol.Message(event, json.dumps(sent).encode())) is None
    else:
        with pytest.raises(AgentOpsError, match="not a JSON object"):
            protocol.Message(event, json.dumps(sent).encode())


@pytest.mark.parametrize("runtime", ["claude", "codex"])
def test_captured_calls_are_understood(runtime):
    lines = data("runtimes", runtime, "hook-stdin.jsonl").read_bytes().splitlines()
    calls = [protocol.Message("PreToolUse", line) for line in lines if b'"PreToolUse"' in line]
    assert all(call.session for call in calls)
    assert any(call.command for call in calls)
    assert {file.rpartition("/")[0] for call in calls for file in call.files} == {"/home/user/repo"}
