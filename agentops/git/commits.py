"""Reads and durably writes commits that carry a message and no files."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from agentops.errors import AgentOpsError, GitError
from agentops.git.repo import Repo

# By default git syncs neither loose objects nor refs to disk.
DURABLE = ("-c", "core.fsync=committed,reference", "-c", "core.fsyncMethod=fsync")


class Commit(msgspec.Struct, frozen=True, gc=False):
    id: str
    tree: str
    date: int
    parents: list[str]
    message: bytes


class Person(msgspec.Struct, frozen=True):
    name: str
    email: str


def identity(repo: Repo) -> Person:
    found = repo.attempt("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")
    person = re.match(r"(.*) <(.+)> \d+ ", found.stdout.decode(errors="replace"))
    if not person:
        raise AgentOpsError("git has no identity; run: git config user.name NAME && git config user.email EMAIL")
    return Person(person[1], person[2])


def read(repo: Repo, revisions: Iterable[str], *options: str) -> Iterator[Commit]:
    """Stream commits as `git rev-list` selects them."""
    # The 0 stands in for a date that git cannot read.
    layout = ("--no-commit-header", "--encoding=UTF-8", "--format=%H %T 0%ct %P%n%B%x00")
    wanted = "".join(f"{revision}\n" for revision in revisions).encode()
    if not wanted:
        return
    for record in repo.stream("rev-list", *layout, *options, "--stdin", stdin=wanted):
        # Git ends each record with a newline of its own, which here starts the next.
        end = record.index(b"\n", 1)
        fields = record[:end].decode().split()
        yield Commit(fields[0], fields[1], int(fields[2]), fields[3:], record[end + 1 :])


def write(repo: Repo, message: bytes, parents: Sequence[str], date: int, person: Person, *, sign: bool) -> str:
    if not parents:
        _write_empty_tree(repo)
    stamp = {"NAME": person.name, "EMAIL": person.email, "DATE": f"@{date} +0000"}
    env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in stamp.items()}
    options = [*(f"-p{parent}" for parent in parents), "-S" if sign else "--no-gpg-sign", repo.empty_tree]
    return repo.with_env(**env).text(
        *DURABLE, "-c", "i18n.commitEncoding=UTF-8", "commit-tree", *options, stdin=message
    )


def write_chain(repo: Repo, messages: Sequence[bytes], parent: str | None, date: int, person: Person) -> list[str]:
    """Many unsigned commits, each the child of the one before, in one pack."""
    header = f"commit refs/agentops/unused\nmark :1\ncommitter {person.name} <{person.email}> {date} +0000\n".encode()
    script = [b"%bdata %d\n%b" % (header, len(message), message) for message in messages]
    if parent:
        script[0] += f"from {parent}\ndeleteall\n".encode()
    # Resetting the branch to nothing keeps fast-import from writing a ref of its own.
    script.append(b"reset refs/agentops/unused\n")
    return repo.without_hooks().text(*DURABLE, "fast-import", "--quiet", stdin=b"\nget-mark :1\n".join(script)).split()


def is_id(text: str) -> bool:
    return len(text) in (40, 64) and not text.strip("0123456789abcdef")


def existing(repo: Repo, object_ids: Iterable[str]) -> set[str]:
    """Those that are commits in this repository."""
    asked = "".join(f"{object_id}\n" for object_id in object_ids).encode()
    if not asked:
        return set()
    listed = repo.attempt("cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=asked).stdout.decode()
    return {line.removesuffix(" commit") for line in listed.splitlines() if line.endswith(" commit")}


def unreachable(repo: Repo) -> list[str]:
    """The commits that no ref leads to. It works in a repository with missing objects."""
    listed = repo.attempt("fsck", "--connectivity-only", "--unreachable", "--no-reflogs", "--no-progress").stdout
    return re.findall(r"(?m)^unreachable commit (\w+)$", listed.decode(errors="replace"))


def committer(repo: Repo, commit: str) -> Person:
    listed = repo.text("rev-list", "--no-walk", "--no-commit-header", "--format=%cn%n%ce", commit, "--")
    name, _, email = listed.partition("\n")
    return Person(name or "unknown", email)


def read_raw(repo: Repo, commit_ids: Sequence[str]) -> dict[str, bytes]:
    """The exact content of each commit, signature included."""
    if not commit_ids:
        return {}
    output = io.BytesIO(repo.run("cat-file", "--batch", stdin="".join(f"{each}\n" for each in commit_ids).encode()))
    contents = {}
    for commit in commit_ids:
        header = output.readline().split()
        if header[1] != b"commit":
            raise GitError(f"git: commit {commit} was pruned as it was written; try again")
        contents[commit] = output.read(int(header[2]))
        output.readline()
    return contents


def write_raw(repo: Repo, contents: Iterable[bytes]) -> None:
    """Store commits as `read_raw` gave them."""
    import tempfile

    with tempfile.TemporaryDirectory(prefix="agentops-") as folder:
        names = []
        for number, content in enumerate(contents):
            names.append(os.path.join(folder, str(number)))
            with open(names[-1], "wb") as file:
                file.write(content)
        if names:
            _write_empty_tree(repo)
            listed = os.fsencode("".join(f"{name}\n" for name in names))
            repo.run(*DURABLE, "hash-object", "-w", "-t", "commit", "--stdin-paths", stdin=listed)


def _write_empty_tree(repo: Repo) -> None:
    repo.run(*DURABLE, "hash-object", "-w", "-t", "tree", "--stdin")
