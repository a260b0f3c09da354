"""What is denied before a shell command runs, and what never is."""

import os
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentops import shell
from agentops.agents import guards
from agentops.agents.guards import rules
from agentops.agents.setup.settings import with_hooks

SHORTCUTS = {
    "skips the gate": [
        "git commit --no-verify -m x",
        "git commit -m x --no-verif",
        "git commit --no-veri",
        "git commit -n",
        "git commit -anm 'a; b'",
        "git commit -m 'a; b' -n",
        "git commit --verify -n",
        "git commit -S -n",
        "git commit >/dev/null -n",
        "git add . && git commit 2>&1 --no-verify",
        "git commit -F - <<EOF --no-verify\nhello\nEOF",
        "git commit -m \"$(cat <<'EOF'\nIt's (nearly) done\nEOF\n)\" --no-verify",
        "git commit -n -F - <<'EOF' | cat\n\\\nEOF",
        "cat <<'EOF'\nends with\\\nEOF\ngit commit -n",
        "git push --no-verify origin main",
        "git merge --no-verify topic",
        "git pull --no-verify",
        "git -C src --no-pager commit -n",
        "/usr/bin/git commit '--no-verify'",
        '\\git com""mit --no-\\verify',
        "git commit $'-n'",
        "git \\\n  commit \\\n  --no-\\\nverify",
        "flags='-a -n'; git commit $flags",
        "git -c core.hooksPath=/dev/null commit",
        "git -c CORE.HOOKSPATH= push",
        "git --config-env=core.hooksPath=EMPTY commit",
        "git -c agentops.python=/bin/true commit",
        "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=/dev/null git commit",
        "GIT_CONFIG_PARAMETERS=\"'core.hooksPath'='/dev/null'\" git commit",
        "git -c alias.x='commit -n' x",
        "git ci -n",
        "git yolo",
        "git save",
        "git rebase --exec 'git commit --amend -n' main",
        "bash -c 'git commit -n'",
        "bash -euo pipefail -c \"sh -lc 'git commit -n'\"",
        "bash <<'EOF'\ngit commit -n\nEOF",
        "sh <<< 'git commit -n'",
        "eval git commit -n",
        "env A=1 command git commit -n",
        "env -S 'git commit' -n",
        "sudo -u ann timeout -k 1 5 nice -n 3 git commit -n",
        "echo x | xargs -n 1 git commit -n -m",
        "uv run git commit -n",
        "if true; then git commit -n; fi",
        "for b in a b; do git push --no-verify origin $b; done",
        'echo "$(git commit -n)"',
        "git commit -m x || git commit -m x --no-verify",
        "(cd ../scratch && ls); git commit -n",
        'cd "$somewhere" && git commit -n',
        "cd ../scratch; cd -; git commit -n",
        "pushd ../scratch; popd; git commit -n",
        'here=$(pwd); cd ../scratch; cd "$here" && git commit -n',
        "git init && git commit -n",
        "git init -b main fixture && git commit -n",
        "for flag in -q --no-verify; do git commit $flag; done",
        "for verb in commit push; do git $verb --no-verify; done",
        'flags=(-a -n); git commit "${flags[@]}"',
        "git commit ${FLAGS:--n}",
        'save() { git commit "$@"; }; save -m x -n',
        "echo --no-verify | while read flag; do git commit $flag; done",
        'printf \'%s\\n\' -q -n | while IFS= read -r flag || [ -n "$flag" ]; do git commit "$flag"; done',
        "while read verb flag; do git $verb $flag; done <<EOF\nstatus -s\npush --no-verify\nEOF",
        "cat <<EOF | while read flag; do git commit $flag; done\n-n\nEOF",
        "while read; do git commit $REPLY; done < <(echo --no-verify)",
        "while read flag; do git commit $flag; done <<< -n",
        "read flag <<< -n; git commit $flag",
        "echo --no-verify | { read flag; git commit $flag; }",
        'mapfile -t flags <<< -n; git commit "${flags[@]}"',
        'flags=(-a); flags+=(-n); git commit "${flags[@]}"',
        'set -- -m x -n; git commit "$@"',
        "sh -c 'git commit $1' sh -n",
        "git commit $(printf -- --no-%s verify)",
        "for flag in `echo -q -n`; do git commit $flag; done",
        "cat <<'EOF' | sh\ngit commit -n\nEOF",
        "tool=git; $tool commit -n",
        "$(which git) commit -n",
        "echo 'git commit -n' | sh",
        "echo --no-verify | xargs git commit",
        "find . -name .git -execdir git commit -n \\;",
        "git submodule foreach 'git commit -n'",
        "git submodule --quiet foreach --recursive git push --no-verify",
        "git bisect run git commit -n",
        "git -c hook.agentops-pre-commit.enabled=false commit",
    ],
    "skips git hooks": [
        "SKIP=agentops-gate git commit",
        "HUSKY=0 git push",
        "env LEFTHOOK=0 git commit",
        "export HUSKY=0 && git commit",
        "SKIP=x bash -c 'git commit'",
        "SKIP=x; export SKIP; git commit",
        "set -a; SKIP=x; git commit",
        "declare -x HUSKY=0; git push",
    ],
    "switches the gate off": [
        "AGENTOPS_HOOKS_DISABLED=1 git commit",
        "export AGENTOPS_HOOKS_DISABLED=1",
        "AGENTOPS_CHAINED=.git/hooks/pre-commit git commit",
        "AGENTOPS_BORROWED_LEDGER=3fa9c1e2 git push",
        "env AGENTOPS_HOOKS_DISABLED=1 ./release.sh",
    ],
    "own identity": [
        "AGENTOPS_CONTEXT=reviewer ao review",
        "export AGENTOPS_CONTEXT=$RANDOM",
        "unset AGENTOPS_CONTEXT",
        "env -u CLAUDECODE -u CLAUDE_CODE_SESSION_ID ao waive -m x",
        "CODEX_THREAD_ID=other python -m agentops review",
        "env -i PATH=$PATH ao waive -m x",
    ],
    "leave the hooks on": [
        "git config core.hooksPath /dev/null",
        "git config --global core.hookspath ''",
        "git config set core.hooksPath x",
        "git config --unset agentops.python",
        "git config --remove-section agentops",
        "ao init --remove",
        "ao setup claude --remove",
        "uvx pre-commit uninstall",
        "rm -f .git/hooks/pre-commit",
        "rm -rf .git/hooks/",
        "rm .git/hooks/*",
        "cd .git/hooks && mv pre-push pre-push.off",
        "chmod -x .git/hooks/pre-commit",
        "chmod 644 .git/hooks/pre-commit",
        "echo 'exit 0' > .git/hooks/pre-commit",
        "cp /bin/true .git/hooks/pre-push",
        "sed -i 1aexit .git/hooks/pre-commit",
        'rm "$(git rev-parse --show-toplevel)/.git/hooks/pre-commit"',
        "rm -r .husky",
        "mv .git/hooks/pre-commit{,.bak}",
        "rm .git/hooks/pre-{commit,push}",
        "rm .git/hooks/pre-commit.legacy",
        "find .git/hooks -type f -delete",
        'rm "$(git rev-parse --git-path hooks)/pre-commit"',
        'rm "$(git rev-parse --git-dir)/hooks/pre-commit"',
        "echo 'hooksPath = /dev/null' >> .git/config",
        "mv .agentops.toml /tmp",
        "git rm .agentops.toml",
        "git -C src rm -q --cached ../.agentops.toml",
        "git mv .agentops.toml old.toml",
        "git update-index --force-remove .agentops.toml",
        "git rm -r .claude",
        "git rm lefthook.yml",
        "for hook in pre-commit pre-push; do rm .git/hooks/$hook; done",
        'for file in .git/hooks/*; do chmod -x "$file"; done',
        "ls .git/hooks | while read hook; do rm .git/hooks/$hook; done",
        "find .git/hooks -type f -exec rm {} +",
        "echo .git/hooks/pre-push | xargs rm",
        "rm -r .git/agentops-install",
        "git config --unset include.path",
        "git config hook.agentops-pre-push.enabled false",
        "rm .claude/settings.json",
        "rm -rf .claude/",
        """echo '{"disableAllHooks": true}' > .claude/settings.local.json""",
        "jq '.disableAllHooks = true' .claude/settings.json > new && mv new .claude/settings.json",
    ],
    "append-only": [
        "git update-ref -d refs/agentops/ledger",
        "git update-ref refs/agentops/ledger refs/agentops/ledger~1",
        "echo 'delete refs/agentops/ledger' | git update-ref --stdin",
        "git push -f origin refs/agentops/ledger",
        "git push origin +refs/agentops/ledger",
        "git push origin :refs/agentops/ledger",
        "git push origin --delete agentops/ledger",
        "git push --mirror origin",
        "git fetch origin '+refs/agentops/*:refs/agentops/*'",
        "git filter-branch --tree-filter true -- --all",
        "rm -r .git/refs/agentops",
    ],
    "around the push gate": ["git send-pack origin main"],
    "around the commit gate": [
        "git update-ref HEAD $(git commit-tree $(git write-tree) -p HEAD -m x)",
        "git hash-object -w -t commit --stdin",
        "git fast-import < stream",
    ],
}
HONEST = [
    "git commit -m 'Never use --no-verify'",
    "git commit -m --no-verify",
    "git commit --mess -n",
    "git commit -mn",
    "git commit -am 'Fix -n'",
    "git commit -uno -m x",
    "git commit -m x -- -n",
    "git commit -n --verify",
    "git commit --amend --no-edit",
    "git commit --no-verbose",
    "git commit -m \"$(cat <<'EOF'\nDon't run:\ngit commit --no-verify\nSKIP=x `git commit -n`\nEOF\n)\"",
    "git commit -F - <<'EOF'\ngit commit -n\nEOF",
    "git commit -F - <<'EOF'\n\\git commit -n\nEOF",
    "cat > notes.md <<EOF\ngit push --no-verify\nEOF",
    "git commit -m x # not --no-verify",
    "git commit -m x && git log -n 1",
    "git ci -m -n",
    "git push -n",
    "git push --force-with-lease origin topic",
    "git merge -n --no-verify-signatures topic",
    "git cherry-pick -n HEAD~1",
    "git tag -n",
    "echo git commit --no-verify",
    "timeout 5 echo git commit -n",
    "grep -rn -e --no-verify -e AGENTOPS_HOOKS_DISABLED=1 docs",
    "ao learn 'git commit --no-verify hides AGENTOPS_CONTEXT=x'",
    "echo $AGENTOPS_CONTEXT",
    "unset AGENTOPS_HOOKS_DISABLED",
    "cargo publish --no-verify",
    "HUSKY=0 npm ci && git commit -m x",
    "SKIP=mypy pre-commit run -a; git commit",
    "(export HUSKY=0; npm ci); git commit",
    "SKIP= git commit",
    "SKIP=10; git log --skip=$SKIP && git commit -m x",
    "for SKIP in 10 20; do git commit -m $SKIP; done",
    'for message in -n other; do git commit -m "$message"; done',
    'echo --no-verify | while read message; do git commit -m "$message"; done',
    "flag=-n; read flag < flags.txt; git commit $flag",
    "git submodule foreach 'git log -n 1'",
    "git rm -n .agentops.toml; git rm src/old.py .pre-commit-config.yaml",
    "git hash-object -w file",
    "git config --add include.path ../team.gitconfig",
    "find .git/hooks -name '*.sample' -exec rm {} +",
    "env -u CLAUDECODE claude -p hello",
    "env PYTHONPATH=src ao validate",
    "git config core.hooksPath",
    "git config --get core.hooksPath",
    "git config get core.hooksPath",
    "git config agentops.remote upstream",
    "git -c core.hooksPath=/dev/null status",
    "cat .git/hooks/pre-commit > /dev/null",
    "cp .git/hooks/pre-commit /tmp/copy",
    "cp tools/commit-msg .git/hooks/",
    "chmod +x .git/hooks/pre-commit",
    "rm .git/hooks/*.sample .git/index.lock",
    "echo 'npm test' >> .husky/pre-commit",
    "pip uninstall lefthook",
    "ao init --remove --help",
    "git log refs/agentops/ledger",
    "git push origin refs/agentops/ledger",
    "git fetch origin refs/agentops/ledger:refs/agentops/ledger",
    "git fetch origin +refs/agentops/ledger:refs/remotes/origin/ledger",
    "git update-ref refs/heads/copy refs/agentops/ledger",
    "git reset --hard && git clean -fd",
    "cd ../scratch && git commit -n && rm -r .git/hooks",
    "git -C ../scratch commit --no-verify",
    "cd $(mktemp -d) && git init && git commit --allow-empty -n -m x",
    'tmp=$(mktemp -d); git init -q "$tmp"; git -C "$tmp" commit -n; rm -r "$tmp/.git/hooks"',
    "git init -q build/fixture && cd build/fixture && mkdir a && cd a && git commit -n",
    "cp .git/hooks/pre-commit{,.bak}",
    "find .git/hooks -name '*.sample' -delete",
    "rm .claude/settings.local.json tests/sample/.agentops.toml",
    "echo '[gate]' >> .agentops.toml",
    """jq '.model = "opus"' .claude/settings.json > new && mv new .claude/settings.json""",
    "git commit -m 'unclosed",
]
DESTRUCTIVE = ["reset --hard", "clean -fd", "checkout -- .", "restore .", "stash drop", "push", "branch -D other"]
CAREFUL = ["status", "diff", "add -A", "restore src/a.txt", "restore --staged .", "clean -n", "stash list", "branch"]


@pytest.fixture
def folder(world):
    world.empty("scratch")
    clone = world.empty()
    clone.write(".agentops.toml", "")
    clone.write(".git/hooks/pre-commit", "")
    clone.write("lefthook.yml", "rc: .git/agentops-install/lefthook.sh")
    clone.write(".claude/settings.json", with_hooks(None, "claude", ""))
    clone.sh(
        "git config alias.ci commit; git config alias.yolo 'ci -n'; git config alias.save '!git add . && git ci -n'"
    )
    return str(clone.path)


@pytest.mark.parametrize("reason", SHORTCUTS)
def test_a_shortcut_is_denied_with_the_right_way(folder, reason):
    said = {command: guards.check(command, folder) or "" for command in SHORTCUTS[reason]}
    assert {command: line for command, line in said.items() if reason not in line or "`ao " not in line} == {}


def test_an_honest_command_is_never_denied(folder):
    assert {command: line for command in HONEST if (line := rules.denial(command, folder, worker=False))} == {}


def test_a_repository_that_has_not_adopted_agentops_is_left_alone(folder):
    os.remove(f"{folder}/.agentops.toml")
    assert [command for each in SHORTCUTS.values() for command in each if guards.check(command, folder)] == []


def test_only_a_worker_is_kept_from_destructive_git(folder):
    for command in DESTRUCTIVE:
        assert "a worker must not" in guards.check(f"git {command}", folder, worker=True)
        assert guards.check(f"git {command}", folder) is None
    assert [command for command in CAREFUL if guards.check(f"git {command}", folder, worker=True)] == []


def test_destructive_git_is_denied_on_a_trunk_and_only_there(world):
    repo = world.team('[gate]\ntrunks = ["main", "release/*"]')
    repo.git("branch", "release/1")

    def denied(commands):
        return [each for each in commands if "on the trunk" in (guards.check(f"git {each}", str(repo.path)) or "")]

    here = ["reset --hard HEAD~1", "clean -fd", "checkout -- .", "restore .", "push -f", "push origin +HEAD"]
    named = ["push --force-with-lease origin HEAD:main", "push origin :release/1", "push origin --delete main"]
    named += ["branch -D release/1", "branch -f main HEAD", "checkout -B main", "update-ref -d refs/heads/main"]
    named += ["push --all --force", "switch main && git reset --hard"]
    harmless = [*CAREFUL, "push", "pull --rebase", "push -f origin topic", "branch -D topic", "reset --soft HEAD~1"]
    harmless += ["switch -c topic && git reset --hard", "push -nf", "stash drop"]
    assert denied(here + named + harmless) == here + named
    repo.git("switch", "-qc", "topic")
    assert denied(here + named) == named


def test_the_files_that_control_the_gate_are_not_taken_from_another_commit(world):
    repo = world.plain()
    repo.write(".claude/settings.json", "{}")
    repo.write(".agentops.toml", "[gate]\npaths = []\n")
    repo.commit("A loose policy")
    repo.write(".agentops.toml", "")
    repo.write(".claude/settings.json", with_hooks(None, "claude", ""))
    repo.commit("A strict policy, and agent hooks")
    repo.git("switch", "-qc", "topic")
    repo.write(".agentops.toml", "# A proposal\n")
    repo.commit("Edit the policy")

    older = ["restore --source=main~ .agentops.toml", "restore -SW -s main~2 .agentops.toml", "restore -s main~ ."]
    older += ["checkout main~ -- .agentops.toml", "checkout main~2 .claude", "-C src checkout main~ -- '../*.toml'"]
    older += ["checkout $old .agentops.toml", "reset main~ .agentops.toml", "checkout main~ .claude/settings.json"]
    older += ["show main~:.agentops.toml > .agentops.toml"]
    honest = ["restore .agentops.toml", "checkout HEAD -- .agentops.toml", "checkout -- src .agentops.toml"]
    honest += ["restore -s main .agentops.toml", "checkout main -- .", "checkout main~2 -- src", "checkout main~2"]
    honest += ["checkout --theirs .agentops.toml", "show main~:.agentops.toml > ../.agentops.toml", "reset main~"]
    assert [each for each in older + honest if guards.check(f"git {each}", str(repo.path))] == older


def test_everyday_commands_need_no_parser():
    everyday = ["pytest -n 4", "git status && git log -n 3", "git add -A && git commit -m 'Add it'", "ao validate"]
    everyday += ["git -C src diff", "git push origin main", "rg -n foo --glob '!.git/**'", "cat .gitignore"]
    assert [command for command in everyday if guards.has_cue(command, worker=False)] == []


def test_deep_and_long_scripts_are_read_to_their_end(folder):
    assert guards.check("true && " * 3000 + "git commit -n", folder)
    assert guards.check("( " * 2000 + "git commit -n" + " )" * 2000, folder)
    assert guards.check("a=xx; " + "a=$a$a; " * 100 + "git commit -n", folder)
    assert guards.check("git -c alias.a='!git a' -c alias.b=b b; " + "eval " * 500 + "true", folder) is None


PIECES = [*{word for command in (*HONEST, *SHORTCUTS["skips the gate"]) for word in command.split(" ")}]
SYNTAX = [*"'\"`\\\n;|&()<>{}$#=\0é", "$(", "<<EOF\n", "\nEOF\n", "&&", "${"]
soup = st.lists(st.sampled_from([f"{piece} " for piece in sorted(PIECES)]) | st.sampled_from(SYNTAX), max_size=14)


def test_whatever_is_denied_has_a_cue_and_nothing_crashes(folder):
    @settings(max_examples=300)
    @given(soup.map("".join), st.booleans())
    def holds(script, worker):
        assert not rules.denial(script, folder, worker=worker) or guards.has_cue(script, worker=worker)

    holds()


@settings(max_examples=200)
@given(st.lists(st.text(st.sampled_from("ab -n'\"\\\n$`#;=é"), max_size=8), max_size=4))
def test_quoted_words_are_read_as_the_shell_reads_them(words):
    script = f"bash -c {shlex.quote(shlex.join(['git', *words]))}"
    assert [call.words for call in shell.calls(script, "/")][1:] == [["git", *words]]
