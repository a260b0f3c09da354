"""`ao setup`: it keeps what is there, repeats and reverses."""

import json
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentops.agents.adoption import HOOK_MARK
from agentops.agents.setup import agents, install, json_text
from agentops.agents.setup.settings import with_hooks, with_server, without_hooks, without_server
from agentops.errors import AgentOpsError
from tests.world import PROJECT

THEIRS = """\
{
    // Ours, not yours
    "permissions": {"allow": ["Bash(ls *)", "WebFetch(https://é.example)"]},
    "hooks": {
        "Stop": [
            {"hooks": [{"type": "command", "command": "say done"}]} // loud
        ]
    },
    "rate": 1.50 /* exactly */
}
"""


def files(folder):
    return {str(file): file.is_file() and file.read_bytes() for file in folder.rglob("*") if ".git" not in file.parts}


@pytest.mark.parametrize("agent", agents.AGENTS)
def test_setup_repeats_and_reverses(world, agent):
    repo = world.plain()
    before = files(world.folder)
    done = repo.ao("setup", agent, "--json", cwd="docs").json
    assert (Path(done["skills_folder"]) / "validate/SKILL.md").read_text() == (
        PROJECT / "skills/validate/SKILL.md"
    ).read_text()
    everything = b"".join(filter(None, files(repo.path).values())).decode()
    assert HOOK_MARK in everything
    assert str(world.folder) not in everything
    assert str(PROJECT) not in everything
    assert install.setup(agent, str(repo.path)).written == []
    repo.ao("setup", agent, "--remove")
    assert files(world.folder) == before


def test_the_advice_after_setup_gets_it_committed(world):
    repo = world.plain()
    assert "next: ao init" in repo.ao("setup", "gemini").out
    repo.ao("setup", "gemini", "--remove")
    repo.ao("init")
    for agent in ("codex", "claude", "copilot"):
        repo.sh(repo.ao("setup", agent).out.rpartition("next: ")[2].strip() + " -m Setup")
        assert repo.git("status", "--porcelain") == ""


def test_user_setup_goes_to_the_home_and_through_links(world):
    world.here.write("dotfiles/settings.json", THEIRS)
    real, link = world.folder / "dotfiles/settings.json", world.home / ".claude/settings.json"
    real.chmod(0o600)
    link.parent.mkdir()
    link.symlink_to(real)
    world.here.ao("setup", "claude", "--user")
    assert link.is_symlink()
    assert HOOK_MARK in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o600
    world.here.ao("setup", "claude", "--user", "--remove")
    assert real.read_text() == THEIRS
    world.here.ao("setup", "codex", "--user", CODEX_HOME=world.folder / "elsewhere")
    assert (world.folder / "elsewhere/hooks.json").exists()
    assert (world.home / ".agents/skills/plan").exists()


def test_skills_that_are_the_users_stay_and_old_ones_of_ours_go(world, monkeypatch):
    repo = world.plain()
    skills, root = repo.path / ".claude/skills", str(repo.path)
    repo.write(".claude/skills/plan/SKILL.md", "my own plan")
    with monkeypatch.context() as earlier_release:
        old = {skills / f"{name}/SKILL.md": "old\n" for name in ("learn", "doc", "dropped")}
        earlier_release.setattr(install, "_copies", lambda *_: old)
        install.setup("claude", root)
    repo.write(".claude/skills/learn/SKILL.md", "edited")
    repo.write(".claude/skills/doc/SKILL.md", "old\r\n")

    assert install.setup("claude", root).kept == [str(skills / "learn/SKILL.md"), str(skills / "plan/SKILL.md")]

    assert "name: doc" in repo.read(".claude/skills/doc/SKILL.md")
    assert not (skills / "dropped").exists()
    install.setup("claude", root, remove=True)
    assert sorted(file.read_text() for file in skills.rglob("*.md")) == ["edited", "my own plan"]


@pytest.mark.parametrize(
    "text", [THEIRS, "\ufeff" + THEIRS.replace("\n", "\r\n"), THEIRS.replace("    ", "\t"), '{"a":1}']
)
def test_settings_come_back_byte_for_byte(text):
    installed = with_hooks(text, "claude", "settings")
    assert set(json_text.load(installed)["hooks"]) == set(agents.AGENTS["claude"].events)
    assert installed.count("\r\n") in (0, installed.count("\n"))
    assert with_hooks(installed, "claude", "settings") == installed
    assert without_hooks(installed, "settings") == text


def test_an_older_hook_of_ours_is_replaced_and_its_neighbour_stays():
    mine, old = {"command": "say hi"}, {"command": f"python -m {HOOK_MARK} Old"}
    text = with_hooks(
        json.dumps({"hooks": {"Stop": [{"hooks": [old, mine]}], "Old": [{"hooks": [old]}]}}), "claude", ""
    )
    assert "Old" not in text
    assert json.loads(without_hooks(text, "")) == {"hooks": {"Stop": [{"hooks": [mine]}]}}


@pytest.mark.parametrize(
    "text", ['# mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "y"\n', "\ufeffa = 1\r\n", "a = 1"]
)
def test_codex_configuration_comes_back_byte_for_byte(text):
    installed = with_server(text, "config")
    assert installed.startswith(text)
    assert with_server(installed, "config") == installed
    assert without_server(installed, "config") == text


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_what_the_user_wrote_after_our_server_stays(newline):
    before, after = "a = 1\n", '\n# Needs the VPN\n[mcp_servers.other]\ncommand = "y"\n'
    tuned = '# Mine\nenabled_tools = [\n  "why",\n]\n\n[mcp_servers.agentops.env]\nA = "1"\n'
    text = (with_server(before, "config") + tuned + after).replace("\n", newline)
    assert without_server(text, "config") == (before + after).replace("\n", newline)
    with pytest.raises(AgentOpsError, match="by hand"):
        without_server(text.replace("servers.agentops]", 'servers."agentops"]'), "config")


def test_read_only_settings_are_refused_and_nothing_is_written(world):
    repo = world.plain()
    repo.write(".claude/settings.json", THEIRS)
    (repo.path / ".claude/settings.json").chmod(0o444)
    before = files(repo.path)
    assert "settings.json is read-only" in repo.refused("setup", "claude")
    assert files(repo.path) == before


def test_settings_that_cannot_be_read_are_refused_and_nothing_is_written(world):
    repo = world.plain()
    for agent, name, content, cause in (
        ("claude", ".claude/settings.json", '{\n"a": 1,\n}', "line 3"),
        ("claude", ".claude/settings.json", '{"hooks": {"Stop": {}}}', "hooks.Stop must be a list"),
        ("gemini", ".gemini/settings.json", "[]", "must be a JSON object"),
        ("cursor", ".cursor/hooks.json", "{}".encode("utf-16"), "not UTF-8"),
        ("codex", ".codex/config.toml", "mcp_servers = {}", "inline table"),
    ):
        repo.write(name, content)
        before = files(repo.path)
        with pytest.raises(AgentOpsError, match=cause):
            install.setup(agent, str(repo.path))
        assert files(repo.path) == before


scalars = st.none() | st.integers() | st.text(st.sampled_from('a/*"\\,}é\n'), max_size=5)
documents = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text("ab/", max_size=2), inner), max_leaves=6
)


@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from("abc"), documents, min_size=1), st.sampled_from([None, 0, 2, "\t"]))
def test_any_settings_survive(value, indent):
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    installed = with_hooks(text, "gemini", "")
    assert json.loads(installed) == value | {
        "hooks": {event: [entry] for event, entry in agents.hooks("gemini").items()}
    }
    assert without_hooks(installed, "") == text


def test_removal_follows_no_link_and_leaves_what_it_did_not_write(world):
    repo = world.plain()
    root = str(repo.path)
    install.setup("codex", root)
    of_codex = files(repo.path)
    (repo.path / ".claude").mkdir()
    (repo.path / ".claude/skills").symlink_to("../.agents/skills")
    install.setup("claude", root)
    # As an earlier release left it, having taken the files behind the link for its own.
    repo.write(f".claude/{install.RECEIPT}", repo.read(f".codex/{install.RECEIPT}"))
    (repo.path / ".gemini").symlink_to(".codex")
    (repo.path / ".cursor").mkdir()
    (repo.path / ".cursor/hooks.json").symlink_to("../.codex/hooks.json")

    for agent in ("claude", "gemini", "cursor"):
        install.setup(agent, root, remove=True)

    assert of_codex.items() <= files(repo.path).items()


def test_a_copy_of_a_skill_and_an_empty_settings_file_outlast_removal(world):
    repo = world.plain()
    repo.write(".claude/skills/plan/SKILL.md", (PROJECT / "skills/plan/SKILL.md").read_text())
    repo.write(".claude/settings.json", "{}\n")
    before = files(repo.path)
    for remove in (False, False, True):
        install.setup("claude", str(repo.path), remove=remove)
    assert files(repo.path) == before


def test_hooks_find_an_interpreter_that_has_moved_with_the_clone(repo):
    repo.write("venv/python", f'#!/bin/sh\nexec {sys.executable} "$@"\n', executable=True)
    repo.git("config", "agentops.python", "/gone/venv/python")
    repo.git("config", "agentops.pythonInClone", "../venv/python")
    ran = repo.sh(agents.command("SessionStart"), stdin="{}", cwd="src", PATH="/usr/bin:/bin")
    assert "uses AgentOps" in ran.out
