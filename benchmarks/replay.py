"""Replays a repository's real commits with no judge, and prints the share that passes, and why the others do not.

    python -m benchmarks.replay CHECKOUT --commits 40

CHECKOUT is a scratch clone with its environment installed, such as .venv or node_modules. It is overwritten.
"""

import argparse
import collections
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import msgspec

from agentops import paths
from agentops.events.rule import decide
from agentops.events.verdict import Facts
from agentops.evidence import syntax
from agentops.evidence.titles import claims_a_change
from agentops.policy import DEFAULT_TESTS
from benchmarks.harness import AO

TESTS = paths.Patterns(DEFAULT_TESTS)
CODE_DROPPED = "the code dropped"
# How each language skips the test called NAME.
SKIPS = {
    (".py",): (r"(?m)^( *)((?:async )?def NAME\()", r'\1@__import__("pytest").mark.skip\n\1\2'),
    (".js", ".ts", ".mjs", ".tsx"): (r"\b(test|it)((?:\.serial)?)(\(\s*['\"`]NAME)", r"\1\2.skip\3"),
    (".go",): (r"(func NAME\((\w+) \*testing\.T\) \{)", r"\1\n\t\2.Skip()"),
    (".rs",): (r"(?m)^( *)((?:async )?fn NAME\()", r"\1#[ignore]\n\1\2"),
}


class Replay:
    def __init__(self, folder, home):
        self.folder = Path(folder)
        config = Path(home, "gitconfig")
        config.write_text("[user]\nname = Replay\nemail = replay@example.com\n[agentops]\njudge = none\n")
        self.env = os.environ | {"GIT_CONFIG_GLOBAL": str(config), "AGENTOPS_CONTEXT": "replay"}

    def git(self, *arguments, stdin=None, check=True):
        ran = subprocess.run(["git", *arguments], cwd=self.folder, env=self.env, input=stdin, capture_output=True)
        if check and ran.returncode:
            raise SystemExit(f"git {' '.join(arguments)}: {ran.stderr.decode()}")
        return ran.stdout

    def text(self, *arguments):
        return self.git(*arguments).decode().strip()

    def start_at(self, commit):
        """The project adopts AgentOps at this commit, with an empty ledger and the default policy."""
        self.git("checkout", "-qf", "--detach", commit)
        self.git("clean", "-qfd")
        self.git("update-ref", "-d", "refs/agentops/ledger")
        shutil.rmtree(self.folder / ".git/agentops/local", ignore_errors=True)
        (self.folder / ".agentops.toml").write_text("")
        self.git("add", ".agentops.toml")
        self.git("commit", "-qm", "Adopt AgentOps")

    def apply(self, old, new, *only):
        self.git("apply", "--index", stdin=self.git("diff", "--binary", "--no-renames", old, new, "--", *only))

    def validate(self, title, *options):
        argv = [*AO, "validate", "--base", "HEAD", "--json", f"--title={title}", *options]
        ran = subprocess.run(argv, cwd=self.folder, env=self.env, capture_output=True)
        if not ran.stdout:
            return {"result": "ERROR", "reasons": [ran.stderr.decode().strip()[-300:]], "basis": [], "next": []}
        return json.loads(ran.stdout)

    def following_advice(self, title):
        """The first verdict, and the last after taking the ways on that need no edit of the commit."""
        first = verdict = self.validate(title)
        options = []
        if any(way.endswith("--kind refactor") for way in verdict["next"]) and not claims_a_change(title):
            options = ["--kind", "refactor"]
            verdict = self.validate(title, *options)
        if any("name it in the title" in way for way in verdict["next"]):
            retired = " ".join(each["test"] for each in verdict["facts"]["evidence"]["retired"])
            verdict = self.validate(f"{title}, which changes {retired}", *options)
        return first, verdict

    def spoiled(self, commit, title, verdict):
        """Verdicts on broken forms of a commit that passed as `tested`, by the way in which each was broken."""
        changed = self.text("diff", "--name-only", "--no-renames", f"{commit}^", commit).split("\n")
        code = [path for path in changed if path not in TESTS and syntax.is_code(path, b"")]
        if not code:
            return
        self.start_at(f"{commit}^")
        self.apply(f"{commit}^", commit)
        self.drop_code(commit, code)
        yield CODE_DROPPED, self.validate(title)

        self.start_at(f"{commit}^")
        self.apply(f"{commit}^", commit)
        if self.drop_every_second_hunk(commit, code):
            yield "half of the code dropped", self.validate(title)

        self.start_at(commit)
        self.drop_code(commit, code)
        skipped = [self.skip(test) for test in verdict["facts"]["evidence"].get("red_to_green", [])]
        if skipped and all(skipped):
            yield "a regression hidden by a skip", self.validate("Simplify", "--kind", "refactor")

    def drop_code(self, commit, code):
        """Tests that stand in a file of code stay."""
        for path in code:
            file = self.folder / path
            before = self.git("show", f"{commit}^:{path}", check=False) or None
            kept = syntax.with_tests_from(path, before, file.read_bytes() if file.exists() else None)
            if kept is None:
                file.unlink(missing_ok=True)
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(kept)

    def drop_every_second_hunk(self, commit, code):
        """True if that changed more than comments, layout and annotations."""
        spoiled = False
        for path in code:
            file = self.folder / path
            header, *hunks = re.split(rb"(?m)^(?=@@ )", self.git("diff", f"{commit}^", commit, "--", path))
            if len(hunks) > 1 and file.exists():
                whole = file.read_bytes()
                self.git("apply", "--reverse", "--recount", stdin=header + b"".join(hunks[1::2]))
                spoiled |= not syntax.is_inert(path, whole, file.read_bytes())
        return spoiled

    def skip(self, test):
        path, _, name = test.partition("::")
        own_name = re.escape(re.split(r"::| > ", name)[-1])
        for suffixes, (pattern, replacement) in SKIPS.items():
            if path.endswith(suffixes):
                text, count = re.subn(pattern.replace("NAME", own_name), replacement, (self.folder / path).read_text())
                (self.folder / path).write_text(text)
                return count > 0
        return False


def for_a_person(verdict):
    """The same facts under the verdict rule, with a person as their author."""
    if "facts" not in verdict:
        return verdict
    decision = decide(msgspec.structs.replace(msgspec.convert(verdict["facts"], Facts), by_agent=False))
    return {"result": decision.result.value, "basis": decision.basis, "reasons": decision.reasons}


def outcome(verdict):
    return verdict["basis"][0] if verdict["result"] == "PASS" else verdict["result"]


def share(label, verdicts):
    counts = collections.Counter(map(outcome, verdicts))
    passed = sum(verdict["result"] == "PASS" for verdict in verdicts)
    details = ", ".join(f"{count} {name}" for name, count in counts.most_common())
    print(f"| {label} | {passed} of {len(verdicts)} ({passed / len(verdicts):.0%}) | {details} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout")
    parser.add_argument("--tip", default="origin/HEAD", help="the newest commit to replay")
    parser.add_argument("--commits", type=int, default=40)
    parser.add_argument("--spoil", type=int, default=40, help="how many of the tested commits to spoil")
    arguments = parser.parse_args()
    results = collections.defaultdict(list)
    with tempfile.TemporaryDirectory() as home:
        replay = Replay(arguments.checkout, home)
        limits = ("--no-merges", "--min-parents=1", "--reverse", f"--max-count={arguments.commits}")
        for commit in replay.text("rev-list", *limits, arguments.tip).split():
            if not replay.text("diff", "--name-only", f"{commit}^", commit):
                continue
            title = replay.text("log", "-1", "--format=%s", commit)
            replay.start_at(f"{commit}^")
            replay.apply(f"{commit}^", commit)
            first, agent = replay.following_advice(title)
            person = for_a_person(agent)
            results["person, first try"].append(for_a_person(first))
            results["person, following the advice"].append(person)
            results["agent, first try"].append(first)
            results["agent, following the advice"].append(agent)
            causes = "; ".join(agent["reasons"])[:400]
            print(f"{commit[:8]} person {outcome(person)}, agent {outcome(agent)}: {title[:60]} {causes}", flush=True)
            if outcome(person) == "tested" and len(results.get(f"spoiled: {CODE_DROPPED}", ())) < arguments.spoil:
                for how, verdict in replay.spoiled(commit, title, agent):
                    results[f"spoiled: {how}"].append(verdict)
                    print(f"         {how}: {outcome(verdict)}", flush=True)
    print("\n| Author | PASS | By basis |\n|---|---|---|")
    for label, verdicts in results.items():
        share(label, verdicts)


if __name__ == "__main__":
    main()
