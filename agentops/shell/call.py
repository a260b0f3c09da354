"""One start of a program, as a script would make it."""

import itertools
import os
import shlex

from agentops.shell.options import shell_options

# Stands for text that only running the script would tell.
UNKNOWN = "\ufffd"
# The key under which `env -i` is noted among the variables.
EVERYTHING = "*"
SHELLS = ("sh", "bash", "dash", "ksh", "zsh")

MAX_NESTING = 8

Variables = dict[str, str | None]


class Call:
    """One program's start.

    `variables` holds what the script set, with None for what it unset, and `exported` names those that the script also
    put into the program's environment. `wrappers` holds the commands that start the program, such as `env` or
    `python -m`, each with its words. `depth` counts the shells that it is nested in.
    """

    def __init__(self, words: list[str], variables: Variables, folder: str, depth: int) -> None:
        self.words = words
        self.variables = variables
        self.folder = folder
        self.depth = depth
        self.exported: frozenset[str] = frozenset()
        self.wrappers: list[list[str]] = []
        self.writes: list[str] = []
        self.stdin = ""

    @property
    def program(self) -> str:
        return os.path.basename(self.words[0]) if self.words else ""

    def export(self, variables: Variables) -> None:
        self.variables |= variables
        self.exported |= set(variables)

    def inner_script(self) -> str | None:
        """The script that `eval`, `find -exec` or a shell is given as text."""
        if self.program == "eval":
            return " ".join(self.words[1:])
        if self.program == "find":
            return _found_files_command(self.words[1:])
        if self.program not in SHELLS:
            return None
        flags, operands = shell_options(self.words[1:])
        if "c" in flags:
            return operands[0] if operands else ""
        return None if operands else self.stdin


def moved(folder: str, target: str) -> str:
    """Where `cd` would lead. A target that cannot be known is taken to stay in the same repository."""
    return os.path.join(folder, UNKNOWN if UNKNOWN in target else os.path.expanduser(target))


def _found_files_command(arguments: list[str]) -> str | None:
    """What `find` runs, on the files that its first folder and its `-name` select."""
    starts = [at for at, word in enumerate(arguments) if word in ("-exec", "-execdir")]
    if not starts:
        return None
    tests = dict(itertools.pairwise(arguments[: starts[0]]))
    found = os.path.join(arguments[0], tests.get("-name", "*"))
    command = itertools.takewhile(lambda word: word not in (";", "+"), arguments[starts[0] + 1 :])
    return shlex.join(word.replace("{}", found) for word in command)
