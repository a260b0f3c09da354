"""pytest, with a plugin of ours that selects and reports."""

import os
import shutil

from agentops.evidence.suites import interpreter, records
from agentops.evidence.suites.job import SuiteJob


def run(job: SuiteJob) -> None:
    files = None if job.only is None else job.selected_files()
    if files == []:
        return
    instructions = interpreter.prepare(job, files)
    ending = job.start(_command(job), "-p", "agentops_pytest", f"--agentops={instructions}")
    reported = records.read(job)
    for record in reported:
        if record.event != "test":
            continue
        if os.path.isdir(record.file):
            # A conftest.py failed, and took the files below it along.
            below = [file for file in job.test_files() if job.absolute(file).startswith(record.file + os.sep)]
            for file in below or files or [job.relative(os.path.join(record.file, "conftest.py"))]:
                records.add(job, file, record)
        else:
            records.add(job, job.relative(record.file), record)
    records.require_complete(job, reported, ending)


def _command(job: SuiteJob) -> str:
    python = interpreter.environment_python(job)
    if job.suite.command:
        return job.suite.command
    if not python and (program := shutil.which("pytest", path=job.env.get("PATH", ""))):
        python = interpreter.python_of(program)
        if not python:
            return "pytest"
    return f"{python or interpreter.python_on_path(job)} -m agentops_start pytest"
