"""Builds throw-away repositories and times commands against each other."""

import contextlib
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from agentops.events.ledger import LEDGER_REF
from benchmarks.synth import synthesise

AO = [str(Path(sys.executable).with_name("ao"))]
PYTHON_START = [sys.executable, "-I", "-c", "pass"]
_WATCH_SECONDS = 0.03


@dataclass
class Timed:
    """A command. `before` runs untimed ahead of each run, and `code` is the exit code that shows it did its job."""

    argv: list
    cwd: Path | str = "."
    stdin: bytes = b""
    code: int = 0
    before: object = None
    env: dict = field(default_factory=dict)

    def once(self):
        if self.before:
            self.before()
        started = time.perf_counter()
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        finished = subprocess.run(self.argv, cwd=self.cwd, env=os.environ | self.env, input=self.stdin, **pipes)
        seconds = time.perf_counter() - started
        if finished.returncode != self.code:
            raise SystemExit(f"{self.argv} exited {finished.returncode}: {finished.stderr.decode(errors='replace')}")
        return seconds

    def watched(self):
        """The seconds, and the peak megabytes of its Python processes together. Git's are mostly mapped pack files."""
        if self.before:
            self.before()
        peak, previous, started = 0, 0, time.perf_counter()
        with psutil.Popen(self.argv, cwd=self.cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
            while child.poll() is None:
                with contextlib.suppress(psutil.Error):
                    family = [child, *(each for each in child.children(recursive=True) if each.name() != "git")]
                    now = sum(each.memory_info().rss for each in family) / 2**20
                    # For an instant, a child that is about to become git looks like a second copy of its parent.
                    peak, previous = max(peak, min(now, previous)), now
                time.sleep(_WATCH_SECONDS)
        if child.returncode != self.code:
            raise SystemExit(f"{self.argv} exited {child.returncode}")
        return time.perf_counter() - started, peak


class Bench:
    """What a suite gets. A suite is a module in benchmarks/suites with a function `run(bench)`."""

    def __init__(self, folder, quick, ledgers=None):
        self.folder = Path(folder)
        self.quick = quick
        self.large = 2_000 if quick else 100_000
        self.sizes = (100, 500, self.large) if quick else (100, 10_000, self.large)
        self.missed = []
        self._ledgers = Path(ledgers or folder)
        self._made = 0

    def sh(self, cwd, script, stdin=None):
        finished = subprocess.run(["sh", "-ec", script], cwd=cwd, input=stdin, capture_output=True)
        if finished.returncode:
            raise SystemExit(f"{script} exited {finished.returncode}: {finished.stderr.decode(errors='replace')}")
        return finished.stdout.decode().strip()

    def repo(self, events=0, files=0):
        """A new repository that has adopted AgentOps, with a synthetic ledger and main pushed to a bare `origin`."""
        self._made += 1
        path = self.folder / f"repo{self._made}"
        (path / "src").mkdir(parents=True)
        (path / "src/app.py").write_text("".join(f"value{n} = {n}\n" for n in range(100)))
        for number in range(files):
            (path / f"lib/{number // 100}").mkdir(parents=True, exist_ok=True)
            (path / f"lib/{number // 100}/{number}.txt").write_text(f"{number}\n")
        self.sh(path, f"git init -q && git init -q --bare {path}.git && git remote add origin {path}.git")
        if events:
            source = self._ledger(events)
            self.sh(path, f"cp {source}/.git/objects/pack/* .git/objects/pack/")
            self.sh(path, f"git update-ref {LEDGER_REF} $(git -C {source} rev-parse {LEDGER_REF})")
            # One pass makes every cache. Each command would otherwise read the whole ledger for its own.
            self.sh(path, "ao rebuild")
        self.sh(path, "git add -A && git commit -qm Start && ao init && git add -A && git commit -qm Adopt")
        self.sh(path, "git push -q --no-verify -u origin main")
        return path

    def compare(self, what, measured, against, baseline, most=None, runs=15):
        """Print the ratio of two medians. With a tuple of commands, each is shown and the slowest gives the ratio."""
        *ours, theirs = self.medians([*(measured if isinstance(measured, tuple) else [measured]), baseline], runs)
        figure = " / ".join(f"{seconds * 1000:,.0f}" for seconds in ours) + " ms"
        self.report(what, figure, f"{against} ({theirs * 1000:,.0f} ms)", max(ours) / theirs, most)

    def medians(self, commands, runs):
        """The runs alternate, so that all commands meet the same noise. The first round warms the caches."""
        timed = [Timed(each) if isinstance(each, list) else each for each in commands]
        runs = min(runs, 2) if self.quick else runs
        rounds = [[each.once() for each in timed] for _ in range(runs + (runs > 3))][-runs:]
        return [statistics.median(times) for times in zip(*rounds, strict=True)]

    def memory(self, what, timed, most):
        self.report_memory(what, timed.watched()[1], most)

    def report_memory(self, what, megabytes, most):
        self.report(f"{what}, memory", f"{megabytes:,.0f} MB", f"{most} MB", megabytes / most, 1)

    def report(self, what, figure, against, ratio, most=None):
        target = "" if most is None else f"{most:g}"
        if most is not None and ratio > most:
            self.missed.append(what)
            target += " (missed)"
        print(f"| {what} | {figure} | {against} | {ratio:.2f} | {target} |", flush=True)

    def _ledger(self, events):
        """A repository that holds only a ledger, in one pack as after a clone."""
        finished = self._ledgers / f"ledger{events}"
        if not finished.exists():
            draft = self._ledgers / f"draft{events}"
            self.sh(self.folder, f"rm -rf {draft} && git init -q {draft}")
            synthesise(draft, events)
            self.sh(draft, "git repack -adfq && rm -rf .git/agentops")
            draft.rename(finished)
        return finished
