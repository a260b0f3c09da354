"""Looks through the programs that only start another, such as `env`, `xargs` and `uv run`."""

import re

from agentops.shell.call import EVERYTHING, MAX_NESTING, UNKNOWN, Call, moved
from agentops.shell.options import leading_options

# Each wrapper, with those of its options that take a value.
_WRAPPERS = {
    "builtin": "",
    "bunx": "-p --package",
    "command": "",
    "doas": "-u",
    "env": "-u --unset -C --chdir",
    "exec": "-a",
    "nice": "-n --adjustment",
    "nohup": "",
    "npx": "-p --package",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g --user --group",
    "time": "-f -o",
    "timeout": "-k -s --kill-after --signal",
    "uvx": "--from --with -p --python",
    "xargs": "-a -d -E -I -L -n -P -s",
}
_RUNNERS = ("uv run", "poetry run", "pipenv run", "pdm run", "pipx run", "bundle exec", "pnpm exec", "npm exec")
_RUNNER_OPTIONS = "--with --extra --group --project -p --python"


def unwrap(call: Call) -> None:
    """Move the wrappers from `call.words` to `call.wrappers`."""
    for _ in range(MAX_NESTING):
        words = call.words
        wrapped = _wrapped_words(call)
        if wrapped is None:
            return
        call.wrappers.append(words[: max(len(words) - len(wrapped), 1)])
        call.words = wrapped


def _wrapped_words(call: Call) -> list[str] | None:
    """The command that this one only starts. What `env` does to the variables and the folder goes into `call`."""
    program, rest = call.program, call.words[1:]
    if rest and f"{program} {rest[0]}" in _RUNNERS:
        return leading_options(rest[1:], _RUNNER_OPTIONS)[1]
    if program.startswith("python") and "-m" in rest[:3]:
        options, _ = leading_options(rest, "-m -c -W -X")
        if any(name == "-m" for name, _ in options):
            return rest[rest.index("-m") + 1 :]
    if program not in _WRAPPERS:
        return None
    options, words = leading_options(rest, _WRAPPERS[program])
    if program == "command" and any(name in ("-v", "-V") for name, _ in options):
        return None
    if program == "timeout":
        words = words[1:]
    elif program == "xargs":
        placeholder = dict(options).get("-I")
        if placeholder:
            words = [word.replace(placeholder, call.stdin.strip() or UNKNOWN) for word in words]
        elif words:
            words += call.stdin.split()
    elif program == "env":
        _apply_env(call, options, words)
    while words and re.match(r"\w+=", words[0]):
        name, _, value = words.pop(0).partition("=")
        call.export({name: value})
    return words


def _apply_env(call: Call, options: list[tuple[str, str]], words: list[str]) -> None:
    for name, value in options:
        if name in ("-u", "--unset"):
            call.variables[value] = None
        elif name in ("-", "-i", "--ignore-environment"):
            call.variables = {EVERYTHING: None}
        elif name in ("-C", "--chdir"):
            call.folder = moved(call.folder, value)
        elif name == "-S" and words:
            words[:1] = words[0].split()
