"""What the gate is asked."""

import msgspec

from agentops.git.changes import Changes
from agentops.paths import Patterns
from agentops.policy import Policy

INDEX = ""


class Start(msgspec.Struct, frozen=True):
    """Content that needs no verdict. None is the empty tree.

    Another start cannot vouch for dropping what a `trunk` start changed. The commit that adds the policy is
    `setup_only`: it vouches for the set-up files and nothing else.
    """

    commit: str | None
    trunk: bool = False
    setup_only: bool = False
    net: Changes | None = None  # Its changes to the end, if the caller has them already.


class GateRequest(msgspec.Struct, frozen=True):
    starts: list[Start]
    end: str  # A tree, a commit or INDEX.
    tips: list[str]  # The commits that lead to the end.
    policy: Policy
    trunks: list[str] = []  # The other commits whose history every clone has.
    whole_in: list[str] = []  # If any trees are given, each path of a verdict must be in one of them.
    setup_is_free: bool = False
    only: Patterns | None = None  # Other paths are not asked about.
    allow_parts: bool = False  # Some of the hunks of a PASS are enough.
    allow_requested: bool = False  # The end is on no trunk, so content that waits for a review may go there.
