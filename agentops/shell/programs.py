"""Tells the files that a command runs from the files that it only looks at."""

import os
import re
from collections.abc import Iterator

from agentops.shell.call import SHELLS, UNKNOWN, Call
from agentops.shell.options import shell_options
from agentops.shell.reader import calls

# Each interpreter, with the options after which it runs no script: the code is inline, or is only checked.
_INTERPRETERS = {
    r"(python|pypy)[0-9.]*": r"-[bBdEiIOPqsSuvx]*[cm].*",
    r"node|tsx|ts-node|bun": r"-[cep]|--(eval|print|check|test)(=.*)?",
    r"deno": r"eval|test|check|lint|fmt|task",
    r"go": r"test|build|vet|fmt|mod",
    r"(perl|ruby|lua)[0-9.]*|Rscript": r"-[a-z]{0,4}[ce]",
    r"php[0-9.]*": r"-[lr]",
    r"pwsh": r"-c|-Command",
    r"java|awk": r"--version",
}
_SUBCOMMANDS = ("deno run", "bun run", "go run")
_OPTIONS_WITH_SETTINGS = ("-W", "-X", "-v", "-F")
_OPTIONS_WITH_CODE = ("-r", "--require", "--import", "--loader", "--preload", "-cp", "-classpath")
_LOOKS_LIKE_A_FILE = re.compile(r"/|\.[A-Za-z]")
_PLAIN_PATH = re.compile(rf"[^$*?`~\s{UNKNOWN}]+")


class Program:
    """A word that names something to run: an executable, or what an `interpreter` is given.

    With `inline`, the word is the interpreter's option that takes the place of a script, such as `-c` or `-m`.
    """

    def __init__(self, word: str, call: Call, interpreter: str = "", *, inline: bool = False) -> None:
        self.word = word
        self.call = call
        self.interpreter = interpreter
        self.inline = inline

    @property
    def path(self) -> str:
        """From the folder that the command starts in."""
        return os.path.normpath(os.path.join(self.call.folder, self.word))


def programs(command: str) -> Iterator[Program]:
    """All that a shell command may run, as far as its words tell."""
    for call in calls(command, "."):
        for words in (*call.wrappers, call.words):
            if words:
                yield Program(words[0], call)
                yield from _interpreted(os.path.basename(words[0]), words[1:], call)


def scripts(command: str) -> Iterator[str]:
    """The files under the starting folder that a shell command runs as programs."""
    for path in dict.fromkeys(program.path for program in programs(command) if _is_file(program)):
        if _PLAIN_PATH.fullmatch(path) and not path.startswith(("/", "../")):
            yield path


def _is_file(program: Program) -> bool:
    if program.inline or program.path == ".":
        return False
    if program.interpreter in (*SHELLS, ".", "source"):
        return True
    # `uv run check.py` needs no slash.
    started_by_another = bool(program.interpreter or program.call.wrappers)
    is_module = any(words[-1] == "-m" for words in program.call.wrappers)
    return "/" in program.word or (
        started_by_another and not is_module and bool(_LOOKS_LIKE_A_FILE.search(program.word))
    )


def _interpreted(name: str, arguments: list[str], call: Call) -> Iterator[Program]:
    if name in (*SHELLS, ".", "source"):
        flags, operands = shell_options(arguments)
        if operands and flags.isdisjoint("cns"):
            yield Program(operands[0], call, name)
        return
    no_script = next((options for each, options in _INTERPRETERS.items() if re.fullmatch(each, name)), None)
    if no_script is None:
        return
    previous = ""
    for word in arguments:
        if re.fullmatch(no_script, word):
            yield Program(word, call, name, inline=True)
            return
        is_setting = word.startswith("-") or previous in _OPTIONS_WITH_SETTINGS
        if not is_setting and f"{name} {word}" not in _SUBCOMMANDS:
            yield Program(word, call, name)
            # After an option that is not known here, a bare word may be its value, and the script is still to come.
            may_be_a_value = previous.startswith("-") and not _LOOKS_LIKE_A_FILE.search(word)
            if not may_be_a_value and previous not in _OPTIONS_WITH_CODE:
                return
        previous = word
