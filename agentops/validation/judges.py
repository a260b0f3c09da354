"""Chooses the judge, starts it in a new context, and turns whatever comes back into a judgement."""

import time
import uuid

import msgspec

from agentops.errors import AgentOpsError
from agentops.events.verdict import Judgement, fingerprint
from agentops.policy import Judge
from agentops.validation import command_judge, packet
from agentops.validation.bench import Bench, SetupFailed
from agentops.validation.terms import Terms


class Chosen(msgspec.Struct, frozen=True):
    """`source` is the commit or tree whose policy defines the judge."""

    name: str
    definition: Judge
    source: str


def choose(terms: Terms, name: str | None) -> Chosen | None:
    name = name or next(filter(None, (rules.validate.judge for rules, _ in terms.sources)), None)
    if name is None:
        return None
    for rules, source in terms.sources:
        if name in rules.judges:
            return Chosen(name, rules.judges[name], source)
    known = ", ".join(sorted({each for rules, _ in terms.sources for each in rules.judges})) or "none"
    raise AgentOpsError(f"the committed policy has no judge named {name!r}; it has: {known}")


def judge(bench: Bench, chosen: Chosen, given: packet.Packet) -> Judgement:
    started, context = time.monotonic(), f"judge:{uuid.uuid4()}"
    judgement = Judgement(chosen.name, context, "started", fingerprint(chosen.definition.command))
    try:
        reply = command_judge.ask(bench, chosen.name, chosen.definition, chosen.source, given, context)
        criteria = [criterion.id for criterion in given.intent.criteria]
        answers, findings = packet.read_answer(bench.repo, reply, criteria, bench.taken.tree, given.paths)
        judgement = msgspec.structs.replace(judgement, answers=answers, findings=findings)
    except (packet.BadAnswer, SetupFailed) as error:
        judgement = msgspec.structs.replace(judgement, error=str(error))
    return msgspec.structs.replace(judgement, seconds=round(time.monotonic() - started, 3))
