"""What a commit's .gitattributes files say about its paths."""

import os
from collections.abc import Collection

from agentops import paths
from agentops.git.repo import Repo


def merged_by_union(repo: Repo, commit: str, among: Collection[str]) -> set[str]:
    """The paths that have `merge=union`."""
    # Git can tell only from an index of the whole tree, which is slow to make.
    if not _mentions_union(repo, commit, among):
        return set()
    from agentops.git import trees

    return trees.with_attribute(repo, commit, among, "merge", "union")


def _mentions_union(repo: Repo, commit: str, among: Collection[str]) -> bool:
    if os.path.exists(os.path.join(repo.common_dir, "info", "attributes")):
        return True
    folders = {b""}
    for name in map(paths.raw, among):
        while name := os.path.dirname(name):
            folders.add(name)
    asked = b"".join(b"%b:%b\0" % (commit.encode(), os.path.join(each, b".gitattributes")) for each in folders)
    return b"merge=union" in repo.run("cat-file", "--batch", "-z", stdin=asked)
