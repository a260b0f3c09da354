"""A judge that is a command in the policy: one JSON packet in, one JSON answer out."""

import contextlib
import os
import re

import msgspec

from agentops import paths
from agentops.git import changes, trees
from agentops.policy import Judge
from agentops.process import bounded
from agentops.validation import checks
from agentops.validation.bench import Bench
from agentops.validation.packet import MAX_ANSWER_BYTES, BadAnswer, Packet


def ask(bench: Bench, name: str, judge: Judge, source: str, packet: Packet, context: str) -> bytes:
    """Run it in the candidate's folder, with its own files as they are in `source`."""
    with contextlib.ExitStack() as cleanup:
        folder = bench.candidate_folder()
        argv, env = _as_in_source(bench, judge.command, source, cleanup)
        ending = bounded.run(
            argv,
            cwd=folder,
            timeout=judge.timeout,
            env=bounded.clean_environment(AGENTOPS_CONTEXT=context, PYTHONDONTWRITEBYTECODE="1", **env),
            stdin=msgspec.json.encode(packet),
            keep=MAX_ANSWER_BYTES,
            on_tick=lambda seconds: bench.progress.waiting(f"judge {name}", seconds),
        )
    if ending.start_error:
        raise BadAnswer(f"it could not start: {ending.start_error}")
    if ending.timed_out:
        raise BadAnswer(f"it timed out after {judge.timeout:g} seconds")
    if ending.exit_code:
        raise BadAnswer(f"it exited with code {ending.exit_code}: {checks.tail(ending.stderr, folder)[-300:]}")
    if ending.truncated:
        raise BadAnswer(f"its answer is over the limit of {MAX_ANSWER_BYTES >> 20} MiB")
    return ending.stdout


def _as_in_source(
    bench: Bench, command: tuple[str, ...], source: str, cleanup: contextlib.ExitStack
) -> tuple[list[str], dict[str, str]]:
    """The change under review must not be able to rewrite its own judge."""
    repo = bench.repo
    named = {word: path for word in command if (path := _inside(repo.root, word))}
    held = changes.states(repo, source, set(named.values())) if named else {}
    mentioned = {_inside(repo.root, token) for word in command for token in re.findall(r"[\w./-]+", word)}
    edited = changes.between(repo, source, bench.taken.tree)
    if hidden := sorted(path for path in mentioned.difference(held) if path and path in edited):
        raise BadAnswer(f"its command uses {hidden[0]}, which this change adds or edits; land that by itself first")
    if not held and "-m" not in command:
        return list(command), {}
    folder = cleanup.enter_context(trees.checkout(repo, source, None)).folder
    argv = [os.path.join(folder, paths.native(named[w])) if named.get(w) in held else w for w in command]
    # `python -m` would import the module from the current folder, which is the candidate's.
    search = os.pathsep.join(filter(None, (folder, os.environ.get("PYTHONPATH"))))
    return argv, {"PYTHONSAFEPATH": "1", "PYTHONPATH": search} if "-m" in command else {}


def _inside(root: str, word: str) -> str | None:
    path = os.path.relpath(os.path.join(root, word), root) if "\0" not in word and len(word) < 1000 else ".."
    return None if path.split("/")[0] in ("..", ".") else paths.from_native(path)
