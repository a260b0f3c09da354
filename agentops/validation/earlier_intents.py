"""What other intents for the same work still demand of an agent: a person's criteria, and the kind `change`."""

from functools import cached_property

from msgspec.structs import replace

from agentops import intents, paths
from agentops.events.intent import Closure, Criterion, Intent
from agentops.events.verdict import Result, Verdict
from agentops.evidence import persons_tests, titles
from agentops.evidence.changed_files import Role
from agentops.evidence.earlier_work import EarlierWork
from agentops.git.changes import Change
from agentops.state.event_index import Filter
from agentops.store.event import Actor, Event, short

_RECENT_INTENTS = 100


class EarlierIntents:
    def __init__(self, earlier: EarlierWork, actor: Actor) -> None:
        self._earlier = earlier
        self._event_index = earlier.event_index
        self._intent = earlier.intent
        self._actor = actor

    def inherited_criteria(self) -> list[Criterion]:
        """Those of a person's intents that the present intent lacks. Each id starts with that of its intent."""
        asked = {each.check or each.text for each in self._intent.body.criteria}
        found = []
        for intent in self._of_persons:
            for criterion in intent.body.criteria:
                wording = criterion.check or criterion.text
                if wording in asked or is_just_the_title(criterion, intent.body):
                    continue
                asked.add(wording)
                if criterion.check and not self._may_run(intent):
                    criterion = Criterion(
                        criterion.id, f"{criterion.label} (to run it: ao validate {short(intent.id)})"
                    )
                found.append(replace(criterion, id=f"{short(intent.id)}.{criterion.id}"))
        return found

    def persons_checks(self) -> list[str]:
        return [each.check for intent in self._all_of_persons() for each in intent.body.criteria if each.check]

    def persons_tests(self) -> list[Change]:
        """The test files that a person had written, and not committed, on making an intent for an agent."""
        if not self._actor.agent:
            return []
        repo = self._event_index.repo
        return [change for intent in self._all_of_persons() for change in persons_tests.of(repo, intent.id)]

    def declared_change(self) -> str | None:
        """An intent that called this work a change of behaviour."""
        for intent in self._others:
            body = intent.body
            if body.kind != "change" or self._was_withdrawn(intent):
                continue
            if intent.actor.agent and titles.speaks_of_refactoring(body.title):
                continue  # It only left the kind out.
            has_checks = any(each.check for each in body.criteria)
            if not body.kind_inferred or has_checks or titles.claims_a_change(body.title):
                return intent.id
        return None

    def _all_of_persons(self) -> list[Event[Intent]]:
        return self._of_persons if self._intent.actor.agent else [self._intent, *self._of_persons]

    @cached_property
    def _of_persons(self) -> list[Event[Intent]]:
        return [intent for intent in self._others if not intent.actor.agent and not self._was_withdrawn(intent)]

    @cached_property
    def _others(self) -> list[Event[Intent]]:
        """The intents that this one replaces, those of earlier verdicts on the work, and those waiting for it."""
        found = {intent.id: intent for intent in self._earlier.revisions}
        for verdict in self._earlier.verdicts:
            if verdict.body.intent not in found and self._event_index.matching(verdict.body.intent):
                found[verdict.body.intent] = self._event_index.get(verdict.body.intent, Intent)
        if self._intent.actor.agent:
            found |= {intent.id: intent for intent in self._waiting()}
        del found[self._intent.id]
        return list(found.values())

    def _waiting(self) -> list[Event[Intent]]:
        """A person's and an agent's newest intent on this branch for these files, if it has had no verdict yet."""
        files, repo = self._earlier.files, self._event_index.repo
        changed = [file.path for file in files.having(Role.CODE, Role.DATA, Role.TEST, Role.SUPPORT)]
        changed += files.settings
        recent = self._event_index.select(Filter([Intent.type]), _RECENT_INTENTS)
        own = [each.id for each in recent if each.email == self._actor.email and each.id != self._intent.id]
        newest: dict[bool, Event[Intent]] = {}
        for intent in (self._event_index.get(each, Intent) for each in own):
            scope = paths.Patterns(intent.body.scope)
            is_for_these = intent.body.branch == self._intent.body.branch and any(path in scope for path in changed)
            if is_for_these and not intent.body.kind_inferred and intents.made_here(repo, intent.id):
                newest.setdefault(bool(intent.actor.agent), intent)
            if len(newest) == 2:
                break
        return [intent for intent in newest.values() if self._is_waiting(intent)]

    def _is_waiting(self, intent: Event[Intent]) -> bool:
        verdicts = list(self._event_index.select(Filter([Verdict.type], intent.id)))
        if intent.actor.agent:
            # An agent may give up its own intent, and make one for other work.
            return not verdicts and (self._is_open(intent) or self._intent.body.title == intent.body.title)
        return all(each.result != Result.PASS for each in verdicts)

    def _is_open(self, intent: Event[Intent]) -> bool:
        return self._event_index.latest(Filter([Closure.type], intent.id)) is None

    def _was_withdrawn(self, intent: Event[Intent]) -> bool:
        """A person closed or revised it."""
        endings = [each.id for each in self._event_index.select(Filter([Closure.type], intent.id))]
        if revision := self._event_index.replaced_by(intent.id):
            endings.append(revision.id)
        return any(not event.actor.agent for event in self._event_index.load(endings))

    def _may_run(self, intent: Event[Intent]) -> bool:
        """A command from another clone runs only when the user has named its intent."""
        return intents.made_here(self._event_index.repo, intent.id)


def is_just_the_title(criterion: Criterion, intent: Intent) -> bool:
    return criterion.check is None and criterion.text.casefold().split() == intent.title.casefold().split()
