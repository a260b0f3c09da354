"""Which files there are, and what they used to be called."""

from collections.abc import Collection, Iterable

from agentops import paths
from agentops.git.repo import Repo

_RENAMES = ("-z", "-M", "-l2000", "--name-status", "--diff-filter=R")


def committed_renames(repo: Repo, head: str, known: Iterable[str], since: int) -> list[tuple[str, str]]:
    """Old and new path, for the commits since a time that the `known` commits do not have in their history."""
    revisions = "".join(f"{line}\n" for line in (head, *(f"^{commit}" for commit in known))).encode()
    commits = repo.run("rev-list", "--no-merges", f"--max-age={since}", "--ignore-missing", "--stdin", stdin=revisions)
    compared = repo.offline().attempt("diff-tree", "--stdin", "-r", "--no-commit-id", *_RENAMES, stdin=commits)
    return _pairs(compared.stdout)


def staged_renames(repo: Repo) -> list[tuple[str, str]]:
    return _pairs(repo.attempt("diff-index", "--cached", *_RENAMES, "HEAD", "--").stdout)


def matching(repo: Repo, patterns: Collection[str]) -> dict[str, bool]:
    """The files that git does not ignore, and for each whether a sparse checkout leaves it out."""
    specs = [f":(glob){paths.native(pattern)}" for pattern in patterns if "\0" not in pattern]
    asked = ("ls-files", "-zt", "--cached", "--others", "--exclude-standard", "--", *specs)
    if not specs:
        return {}
    listed = repo.with_env(GIT_LITERAL_PATHSPECS="0").attempt(*asked).stdout
    return {paths.spell(entry[2:]): entry[:1] == b"S" for entry in listed.split(b"\0")[:-1]}


def _pairs(output: bytes) -> list[tuple[str, str]]:
    fields = [paths.spell(field) for field in output.split(b"\0")]
    return list(zip(fields[1::3], fields[2::3], strict=False))
