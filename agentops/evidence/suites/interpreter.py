"""Starts Python tests with the project's own interpreter."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from agentops.evidence.suites import records
from agentops.evidence.suites.job import REPORTERS, SuiteJob, SuiteProblem


def environment_python(job: SuiteJob) -> str | None:
    """The Python of the project's virtual environment, or else of the active one. It goes first on the PATH."""
    names = (".venv", "venv", "env", ".env")
    folders = [os.path.join(folder, name) for folder in job.folders_upward(job.suite.folder) for name in names]
    for folder in filter(None, [*folders, job.env.get("VIRTUAL_ENV")]):
        python = os.path.join(folder, "bin", "python")
        if os.path.lexists(python):
            job.env["VIRTUAL_ENV"] = folder
            job.prepend("PATH", os.path.dirname(python))
            return shlex.quote(python)
    return None


def python_of(program: str) -> str | None:
    """The Python of the virtual environment that a program is installed in."""
    folder = Path(program).parent
    return shlex.quote(str(folder / "python")) if (folder.parent / "pyvenv.cfg").is_file() else None


def python_on_path(job: SuiteJob) -> str:
    for name in ("python", "python3"):
        if shutil.which(name, path=job.env.get("PATH", "")):
            return name
    raise SuiteProblem("not_started", "there is no virtual environment, and no python or python3 on the PATH")


def prepare(job: SuiteJob, files: list[str] | None) -> str:
    """Make our reporters and the project's code importable, and write the reporter's instructions to a file."""
    job.prepend("PYTHONPATH", str(REPORTERS / "python"))
    if _is_src_layout(job.folder):
        job.prepend("PYTHONPATH", os.path.join(job.folder, "src"))
    instructions = {
        "report": os.path.join(job.scratch, records.REPORT),
        "stop_early": job.stop_early,
        "only": None if files is None else job.selection({file: job.absolute(file) for file in files}),
        "excluded": [job.absolute(folder) for folder in job.suite.excluded],
    }
    return job.write("instructions.json", instructions)


def _is_src_layout(folder: str) -> bool:
    """A src folder that is itself a package, or that would hide a standard module, is imported as `src`."""
    source = Path(folder, "src")
    names = {entry.stem for entry in source.glob("*")}
    return bool(names) and "__init__" not in names and names.isdisjoint(sys.stdlib_module_names)
