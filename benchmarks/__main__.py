"""Times AgentOps against Python's start, git and its peers, and prints a Markdown table."""

import argparse
import importlib
import os
import pkgutil
import sys
import tempfile
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import Bench

names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suite", nargs="*", help=f"any of: {', '.join(names)} (default: all but million)")
parser.add_argument("--ledgers", type=os.path.realpath, help="a folder that keeps the synthetic ledgers between runs")
parser.add_argument("--quick", action="store_true", help="small inputs and few runs: shows only that the suites work")
arguments = parser.parse_args()
if unknown := set(arguments.suite) - set(names):
    parser.error(f"no such suite: {', '.join(unknown)}")

with tempfile.TemporaryDirectory(prefix="agentops-bench-") as folder:
    Path(folder, ".gitconfig").write_text(
        "[user]\nname = Bench\nemail = bench@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"
    )
    search = os.pathsep.join([os.path.dirname(sys.executable), "/usr/bin", "/bin"])
    libraries = {name: value for name, value in os.environ.items() if name.endswith("LIBRARY_PATH")}
    os.environ.clear()
    os.environ.update(libraries, HOME=folder, PATH=search, GIT_CONFIG_NOSYSTEM="1", LANG="C.UTF-8")
    bench = Bench(os.path.realpath(folder), arguments.quick, arguments.ledgers)
    print("| What | Figure | Against | Ratio | At most |\n|---|---|---|---|---|")
    for name in arguments.suite or [name for name in names if name != "million"]:
        importlib.import_module(f"benchmarks.suites.{name}").run(bench)
sys.exit(bool(bench.missed) and not arguments.quick)
