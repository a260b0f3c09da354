"""The gate for ref updates: before a push leaves a clone, and when it reaches a server."""

import contextlib
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from agentops.errors import AgentOpsError
from agentops.events.ledger import LEDGER_BRANCH, LEDGER_REF, ledger
from agentops.gate import ranges, retired, starts
from agentops.gate.reasons import Reason
from agentops.gate.result import GateResult, Span, allow, block
from agentops.git import history, remotes
from agentops.git.repo import Repo
from agentops.state import trunks
from agentops.state.trunks import Branches, Trunks
from agentops.state.verdict_index import VerdictIndex
from agentops.store.event import short

if TYPE_CHECKING:
    from agentops.store.sync import Synced

# Other refs hold notes and the data of other tools, not code.
_CODE_REFS = ("refs/heads/", "refs/tags/", "refs/for/")

_OLD, _NEW, _REF = "(?P<old>[0-9a-f]{40,})", "(?P<new>[0-9a-f]{40,})", "(?P<ref>[^ ]+)"


class Update(msgspec.Struct, frozen=True):
    """None stands for a ref that does not exist."""

    ref: str
    old: str | None
    new: str | None

    @property
    def is_ledger(self) -> bool:
        return self.ref in (LEDGER_REF, LEDGER_BRANCH)

    @property
    def brings_code(self) -> bool:
        return self.new is not None and self.ref.startswith(_CODE_REFS) and not self.is_ledger


class _CodeUpdate(msgspec.Struct, frozen=True):
    """An update with its tips as commits. `unfetched` is an old tip that this clone lacks."""

    ref: str
    old: str | None
    new: str
    unfetched: str | None

    @property
    def name(self) -> str:
        return self.ref.split("/", 2)[2]


def parse_updates(lines: bytes, *, receiving: bool) -> list[Update]:
    """The lines that git gives to a pre-receive or a pre-push hook."""
    layout = re.compile(f"{_OLD} {_NEW} {_REF}" if receiving else f".+ {_NEW} {_REF} {_OLD}")
    updates = []
    for raw in lines.decode(errors="backslashreplace").split("\n"):
        line = raw.strip(" \r")
        if not line:
            continue
        found = layout.fullmatch(line)
        if not found:
            raise AgentOpsError(f"not a line that git gives to this hook: {line[:100]!r}")
        updates.append(Update(found["ref"], _unless_zero(found["old"]), _unless_zero(found["new"])))
    return updates


def gate_push(
    repo: Repo, remote: str, updates: list[Update], is_dry_run: Callable[[], bool] = lambda: False
) -> GateResult:
    """Gate the push. If it goes to the team's remote, and is no dry run, publish the ledger ahead of it."""
    team_remote = remotes.team_remote(repo)
    to_team = remotes.is_team_remote(repo, remote)
    with_ledger = any(update.is_ledger and update.new for update in updates)
    if with_ledger and team_remote and not to_team and len(updates) > 1:
        return block("push", LEDGER_REF, Reason("ledger_elsewhere", detail=team_remote))
    if refusal := _refuse_ledger(repo, updates, to_team=to_team):
        return refusal
    branches = trunks.remote_branches(repo)
    result = _gate_updates(VerdictIndex(repo.at_one_moment()), branches, updates, to_team=to_team)
    if with_ledger or result.retired or not any(update.brings_code for update in updates):
        return result
    if result.allowed and not to_team:
        result.warnings = _left_behind(repo, remote, team_remote, updates)
        return result
    if not team_remote:
        return result
    # A teammate may hold the verdict that is missing, or the FAIL that voids one.
    warnings: list[str] = []
    pulled = _sync_or_warn(lambda: ledger(repo).pull(team_remote), warnings)
    if pulled and pulled.received:
        result = _gate_updates(VerdictIndex(repo.at_one_moment()), branches, updates, to_team=to_team)
    if pulled and result.allowed and to_team and not is_dry_run():
        _sync_or_warn(lambda: ledger(repo).publish(team_remote), warnings)
    result.warnings = [*result.warnings, *warnings]
    return result


def gate_current_branch(repo: Repo) -> GateResult:
    """What a push of this branch would meet, as far as this clone knows. Nothing is sent."""
    repo = repo.at_one_moment()
    branches, name = trunks.remote_branches(repo), repo.branch() or "HEAD"
    update = Update(f"refs/heads/{name}", branches.tips.get(name), repo.head())
    return _gate_updates(VerdictIndex(repo), branches, [update], to_team=True)


def gate_receive(repo: Repo, updates: list[Update]) -> GateResult:
    """The ledger and the code that it covers may arrive together. Their objects are still in quarantine."""
    if refusal := _refuse_ledger(repo, updates, to_team=True):
        return refusal
    arriving = [update.new for update in updates if update.is_ledger]
    verdict_index = VerdictIndex(repo.at_one_moment(), arriving[0] if arriving else None)
    return _gate_updates(verdict_index, trunks.own_branches(repo), updates, to_team=True)


def _unless_zero(object_id: str) -> str | None:
    return object_id if object_id.strip("0") else None


def _sync_or_warn(step: Callable[[], "Synced"], warnings: list[str]) -> "Synced | None":
    try:
        synced = step()
    except AgentOpsError as error:
        warnings.append(f"the ledger was not synced, and its verdicts still count here: {error}")
        return None
    warnings.extend(synced.repairs)
    warnings.extend(f"ledger commit {short(each.commit)} is invalid; see: ao verify" for each in synced.invalid)
    return synced


def _left_behind(repo: Repo, remote: str, team_remote: str | None, updates: list[Update]) -> list[str]:
    """A warning when a trunk goes to a remote that gets no ledger. A side branch on a fork is nothing unusual."""
    if remote not in remotes.names(repo):
        return []
    team = trunks.of_team(repo, repo.head())
    names = [update.ref.removeprefix("refs/heads/") for update in updates if update.brings_code]
    if team_remote and not any(team.includes(name) for name in names):
        return []
    place = f"the ledger goes to {team_remote}" if team_remote else "no remote is known to be the team's"
    return [f"the verdicts stay here, as {place}; if {remote} is the team's, run: git config agentops.remote {remote}"]


def _refuse_ledger(repo: Repo, updates: list[Update], *, to_team: bool) -> GateResult | None:
    """The team's ledger only grows, and no remote is sent an invalid event."""
    for update in updates:
        if not update.is_ledger:
            continue
        reason = _ledger_loss(repo, update) if to_team else None
        if reason is None and update.new:
            reason = _ledger_damage(repo, update.new, update.old if to_team else None)
        if reason:
            return block("push", update.ref, reason)
    return None


def _ledger_loss(repo: Repo, update: Update) -> Reason | None:
    if update.new is None:
        return Reason("ledger_deleted")
    if repo.resolve(f"{update.new}^{{commit}}") != update.new:
        return Reason("ledger_not_a_commit")
    if update.old and not history.is_ancestor(repo, update.old, update.new):
        return Reason("ledger_rewound")
    return None


def _ledger_damage(repo: Repo, new: str, known: str | None) -> Reason | None:
    invalid = ledger(repo).verify(new, known).invalid
    if not invalid:
        return None
    return Reason("ledger_invalid", detail=f"{invalid[0].commit} is invalid: {invalid[0].problem}")


def _gate_updates(
    verdict_index: VerdictIndex, branches: Branches, updates: list[Update], *, to_team: bool
) -> GateResult:
    repo, total = verdict_index.repo, allow("push")
    pending = _code_updates(repo, updates)
    if not pending:
        return total
    team = trunks.find(repo, branches, pending[0].old, pending[0].new)

    def is_trunk(update: _CodeUpdate) -> bool:
        return to_team and update.ref.startswith("refs/heads/") and team.includes(update.name)

    # Trunks go first: once one is accepted, the tags and branches of the same push can start from it.
    main_names = (branches.default, *team.patterns[:1])
    pending.sort(key=lambda update: (not is_trunk(update), update.name not in main_names))
    with contextlib.closing(verdict_index):
        for update in pending:
            result = _gate_update(verdict_index, team, update, to_trunk=is_trunk(update))
            _add(total, result, update.ref if len(pending) > 1 else None)
            if result.allowed and is_trunk(update) and update is not pending[-1]:
                branches = Branches(branches.tips | {update.name: update.new}, branches.default)
                team = trunks.find(repo, branches, update.new)
    return total


def _code_updates(repo: Repo, updates: list[Update]) -> list[_CodeUpdate]:
    """Tags are peeled. One that names no commit brings no code."""
    code = [update for update in updates if update.brings_code]
    tips = list({tip for update in code for tip in (update.old, update.new) if tip})
    commits: dict[str | None, str | None] = dict(
        zip(tips, repo.lookup(f"{tip}^{{commit}}" for tip in tips), strict=True)
    )
    found = []
    for update in code:
        old, new = commits.get(update.old), commits[update.new]
        if new:
            found.append(_CodeUpdate(update.ref, old, new, unfetched=None if old else update.old))
    return found


def _gate_update(verdict_index: VerdictIndex, team: Trunks, update: _CodeUpdate, *, to_trunk: bool) -> GateResult:
    repo = verdict_index.repo
    if to_trunk and update.unfetched:
        return block("push", update.ref, Reason("not_fetched", detail=short(update.unfetched)))
    if to_trunk and update.old:
        request = starts.for_trunk(repo, team, update.old, update.new)
    else:
        request = starts.for_branch(repo, team, update.old, update.new)
    if not request.policy.gates_branch(update.name):
        return allow("push")
    if retired.is_retired(repo, team, update.new):
        return retired.let_through("push")
    # A fork's main is no trunk of the team's, but it is no place for work in review either.
    is_side_branch = update.ref.startswith("refs/heads/") and not team.includes(update.name)
    request = replace(request, allow_requested=is_side_branch or update.ref.startswith("refs/for/"))
    result = ranges.over_commits(verdict_index, request, "push")
    if not result.allowed:
        start = request.starts[0].commit
        adopted = start is not None or len(request.starts) > 1 or team.policy is not None
        result.blocked = Span(start, update.new, adopted)
    return result


def _add(total: GateResult, result: GateResult, ref: str | None) -> None:
    if total.allowed:
        total.blocked = result.blocked
    total.allowed &= result.allowed
    total.changed += result.changed
    total.uncovered += [replace(each, ref=ref) for each in result.uncovered]
    total.covered += result.covered
    total.requested += result.requested
    total.retired |= result.retired
    total.warnings = total.warnings or result.warnings
