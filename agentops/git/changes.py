"""What differs between trees, the index and commits. Plumbing only, so that no diff setting has a say."""

from collections.abc import Collection, Iterable, Iterator, Mapping

import msgspec

from agentops import paths
from agentops.git import history
from agentops.git.repo import Repo

_RAW = ("-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none")
_MOST_PATHSPECS = 100
_SNIFFED_BYTES = 8000


class Change(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One path. A state is `"<mode> <object id>"`, or None where the path does not exist. Verdicts store these."""

    path: str
    before: str | None = None
    after: str | None = None


Changes = dict[str, Change]


class CommitChange(msgspec.Struct, frozen=True):
    """A change that a commit made to its first parent."""

    commit: str
    change: Change


def between(repo: Repo, start: str | None, end: str | None) -> Changes:
    """From one commit or tree to another. None is the empty tree."""
    if start == end:
        return {}
    asked = ("diff-tree", *_RAW, "--no-renames", start or repo.empty_tree, end or repo.empty_tree)
    return repo.once(asked, lambda: _by_path(repo.stream(*asked)))


def staged(repo: Repo, start: str | None) -> Changes:
    """From a commit to the index, which is the one that GIT_INDEX_FILE names under `git commit -a`."""
    asked = ("diff-index", "--cached", "--ita-invisible-in-index", *_RAW, "--no-renames", start or repo.empty_tree)
    return repo.once((asked, repo.index_file), lambda: _by_path(repo.stream(*asked)))


def of_commits(repo: Repo, parents: Mapping[str, list[str]]) -> dict[str, Changes]:
    """What each commit changed against its first parent."""
    found: dict[str, Changes] = {commit: {} for commit in parents}
    for step in _against_first_parents(repo, parents, ()):
        found[step.commit][step.change.path] = step.change
    return found


def steps(repo: Repo, revisions: Iterable[str], only: Collection[str], *options: str) -> Iterator[CommitChange]:
    """What the commits of a range did to some paths, newest first. Revisions that are not here are ignored."""
    return steps_of(repo, history.graph(repo, revisions, *options), only)


def steps_of(repo: Repo, parents: Mapping[str, list[str]], only: Collection[str]) -> Iterator[CommitChange]:
    # The ranges that one command asks about overlap, so each commit's steps are kept.
    known: dict[str, list[CommitChange]] = repo.once(("steps", frozenset(only)), dict)
    new: dict[str, list[CommitChange]] = {commit: [] for commit in parents if commit not in known}
    for step in _against_first_parents(repo, {commit: parents[commit] for commit in new}, only):
        if step.change.path in only:
            new[step.commit].append(step)
    known.update(new)
    return (step for commit in parents for step in known[commit])


def _against_first_parents(
    repo: Repo, parents: Mapping[str, list[str]], only: Collection[str]
) -> Iterator[CommitChange]:
    # One parent a line makes diff-tree treat a merge as an ordinary commit.
    if pairs := "".join(" ".join([commit, *each[:1]]) + "\n" for commit, each in parents.items()):
        output = repo.run("diff-tree", "--stdin", "--root", *_RAW, "--no-renames", *_limit(only), stdin=pairs.encode())
        yield from _parse(iter(output.split(b"\0")[:-1]))


def renames(repo: Repo, commit: str) -> dict[str, str]:
    """New path to old path, for the files that a commit moved."""
    asked = ("diff-tree", "-r", "-z", "-M", "-l7000", "--name-status", "--diff-filter=R", f"{commit}^", commit)
    found = repo.once(asked, lambda: repo.attempt(*asked))
    fields = [paths.spell(field) for field in found.stdout.split(b"\0")]
    return dict(zip(fields[2::3], fields[1::3], strict=True))


def states(repo: Repo, tree: str | None, only: Collection[str] | None = None) -> dict[str, str]:
    """The state of every file in a tree, or of those among `only` that exist."""
    found = {}
    for entry in repo.stream("ls-tree", "-rz", tree or repo.empty_tree, *_limit(only or ())):
        details, _, name = entry.partition(b"\t")
        path = paths.spell(name)
        if only is None or path in only:
            mode, _, object_id = details.decode().split()
            found[path] = f"{mode} {object_id}"
    return found


def unstaged(repo: Repo) -> set[str]:
    """Tracked paths whose files differ from the index."""
    # This may refresh the index, which has a hook. The file system monitor stays on, for speed.
    quiet = repo.without_hooks().with_config({"core.fsmonitor": repo.config("core.fsmonitor") or "false"})
    names = quiet.stream("diff", "--name-only", "-z", "--no-renames", "--no-relative", "--no-ext-diff")
    return set(map(paths.spell, names))


def patch(repo: Repo, start: str | None, end: str) -> str:
    """The diff that a judge reads. The change under review cannot hide itself with a `-diff` attribute or a NUL."""
    elsewhere = repo.with_env(GIT_WORK_TREE=repo.git_dir, GIT_DIR=repo.git_dir, GIT_INDEX_FILE=f"{repo.git_dir}/none")
    elsewhere.root = repo.git_dir
    settings = ("-c", "core.quotePath=false", "-c", "core.attributesFile=/dev/null")
    diff = (*settings, "diff-tree", "-r", "-p", "--ignore-submodules=none")
    output = elsewhere.run(*diff, "-M", start or repo.empty_tree, end)
    if b"\nBinary files " in output:
        for path, change in between(repo, start, end).items():
            if _is_text_with_nul(repo, change):
                output += elsewhere.run(*diff, "--text", start or repo.empty_tree, end, "--", paths.native(path))
    return output.replace(b"\0", b"\\0").decode(errors="replace")


def _is_text_with_nul(repo: Repo, change: Change) -> bool:
    """Git calls a file binary for one NUL on either side, but a shell still runs it."""
    before, after = _opening(repo, change.before), _opening(repo, change.after)
    text = after.decode(errors="replace")
    odd_characters = text.count("\0") + text.count("\ufffd")
    is_text = text.startswith("#!") or odd_characters <= max(len(text) // 20, 2)
    return bool(after) and is_text and b"\0" in before + after


def _opening(repo: Repo, state: str | None) -> bytes:
    if state is None:
        return b""
    return (repo.read(blob_of(state)) or b"")[:_SNIFFED_BYTES]


def blob_of(state: str) -> str:
    return state.partition(" ")[2]


def _limit(only: Collection[str]) -> list[str]:
    """Git tries every pathspec on every entry, so many paths are cheaper to filter afterwards."""
    return ["--", *map(paths.native, only)] if len(only) <= _MOST_PATHSPECS else []


def _by_path(fields: Iterator[bytes]) -> Changes:
    return {step.change.path: step.change for step in _parse(fields)}


def _parse(fields: Iterator[bytes]) -> Iterator[CommitChange]:
    commit = ""
    for field in fields:
        if not field.startswith(b":"):
            commit = field.decode()
            continue
        old_mode, new_mode, old_id, new_id, _ = field[1:].decode().split(" ")
        before = None if old_mode == "000000" else f"{old_mode} {old_id}"
        after = None if new_mode == "000000" else f"{new_mode} {new_id}"
        yield CommitChange(commit, Change(paths.spell(next(fields)), before, after))
