"""The team's trunks, and the policy that the main one holds."""

import msgspec

from agentops import policy
from agentops.git import history, remotes
from agentops.git.repo import Repo
from agentops.policy import Gate, Policy, matches_branch


class Branches(msgspec.Struct, frozen=True):
    """The branches of the team's repository, and its default one."""

    tips: dict[str, str]
    default: str | None


class Trunks(msgspec.Struct, frozen=True):
    patterns: tuple[str, ...]
    tips: list[str]
    policy: Policy | None

    def includes(self, branch: str) -> bool:
        return matches_branch(branch, self.patterns)


def remote_branches(repo: Repo) -> Branches:
    """As this clone last saw them."""
    remote = remotes.team_remote(repo)
    return Branches(*history.refs(repo, f"refs/remotes/{remote}/")) if remote else Branches({}, None)


def own_branches(repo: Repo) -> Branches:
    """As a server has them."""
    return Branches(history.refs(repo, "refs/heads/")[0], repo.branch())


def find(repo: Repo, branches: Branches, *hints: str | None) -> Trunks:
    """The policy names the trunks and lives on one of them. So the usual branches are asked first, then `hints`."""
    tips = branches.tips
    usual = dict.fromkeys(tips.get(name or "") for name in (branches.default, *Gate().trunks))
    asked = ((commit, policy.at(repo, commit)) for commit in (*usual, *hints))
    source, naming = next(((commit, found) for commit, found in asked if found), (None, Policy()))
    patterns = naming.gate.trunks
    if patterns == Gate().trunks and branches.default:
        patterns = (branches.default, *patterns)
    ordered = (name for pattern in patterns for name in tips if matches_branch(name, [pattern]))
    names = dict.fromkeys(
        name for name in (branches.default, *ordered) if name in tips and matches_branch(name, patterns)
    )
    found = [tips[name] for name in names if name]
    held = (naming if tip == source else policy.at(repo, tip) for tip in found)
    return Trunks(patterns, found, next(filter(None, held), None))
