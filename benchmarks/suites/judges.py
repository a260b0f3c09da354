"""Three judges against one: the real agent programs, and a scripted model that thinks for a fixed time."""

import os
import time
from unittest import mock

import pytest

from benchmarks.harness import AO, Timed
from tests.model_server import ModelServer, Structured
from tests.world import World, isolated_environment

# A live model takes longer, which only hides more of the cost of starting three programs.
THINKING_SECONDS = 5
PASS = {"criteria": [{"id": "c1", "result": "PASS", "reason": "met", "evidence": ["src/app.py:1"]}], "findings": []}


def run(bench):
    repo = bench.repo(files=200)
    bench.sh(repo, "ao intent new Extend --scope src --criterion 'It has more' && echo 'more = 1' >> src/app.py")
    world = World(bench.folder / "judges")
    world.folder.mkdir()
    seconds = 0.5 if bench.quick else THINKING_SECONDS

    def think(_request):
        time.sleep(seconds)
        return Structured(PASS)

    with mock.patch.dict(os.environ, isolated_environment(world.home)), ModelServer(world) as model:
        model.respond = think
        for runtime in ("claude", "codex"):
            try:
                model.install(runtime)
            except pytest.skip.Exception as absent:
                print(f"| three {runtime} judges | not measured | {absent.msg} | | |")
                continue
            one = [*AO, "validate", "--judge", runtime]
            three = Timed([*one, "--council", "--deep"], repo)
            what = f"`ao validate --council --deep`, three {runtime} judges, scripted model of {seconds} s"
            bench.compare(what, three, "one judge", Timed(one, repo), most=1.3, runs=3)
