"""Ranking quality on long notes that other people wrote: python -m benchmarks.public_ranking FOLDER"""

import argparse
import os
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from agentops.events.ledger import ledger
from agentops.git.repo import Repo
from agentops.knowledge.inject import inject
from agentops.knowledge.search import search
from agentops.runtimes.identity import current_actor
from benchmarks import public_notes
from benchmarks.suites.ranking import Entry, bm25

_BASELINE = "BM25 with stemming"
_DEPTH = 19
_UNRELATED = 60


def rankers(folder, notes):
    """Each gives the keys of the notes for a query, best first. All notes have the same age and no votes."""
    subprocess.run(["git", "init", "-q", folder], check=True)
    repo = Repo.open(str(folder))
    ids = ledger(repo).append_batch(
        lambda batch: [batch.add(key, note).id for key, note in notes.items()], current_actor(repo)
    )
    key_of = dict(zip(ids, notes, strict=True))
    entries = [Entry(key, " ".join([note.text, *note.tags, *note.paths]), 0, []) for key, note in notes.items()]
    return {
        _BASELINE: bm25(entries, "porter unicode61"),
        "ao search": lambda query: [key_of[hit.id] for hit in search(repo, query)],
        "ao inject": lambda query: [key_of[hit.id] for hit in inject(repo, query).learnings],
    }


def reciprocal_rank(query, found):
    others = [key for key in found if key != query.own][:_DEPTH]
    return next((1 / place for place, key in enumerate(others, 1) if key in query.relevant), 0)


def measure(data, held_out, scratch):
    """For each row of the table, each ranker's result on each query."""
    collections = public_notes.collections(data)
    asked = {name: [q for q in each.queries if q.held_out == held_out] for name, each in collections.items()}
    ranks, answered = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for name, collection in collections.items():
        unrelated = [query for other in asked if other != name for query in asked[other][:_UNRELATED]]
        for ranker, rank in rankers(scratch / name, collection.notes).items():
            for query in asked[name]:
                result = reciprocal_rank(query, rank(query.text))
                ranks[f"{name}, {query.kind}"][ranker].append(result)
            if ranker == "ao inject":
                answered[name] = [bool(rank(query.text)) for query in unrelated]
    ranks["all"] = {ranker: [x for row in ranks.values() for x in row[ranker]] for ranker in next(iter(ranks.values()))}
    return ranks, answered


def report(ranks, answered):
    print(f"| MRR | Queries | {' | '.join(ranks['all'])} |\n|---|---|---|---|---|")
    for name, row in ranks.items():
        means = " | ".join(f"{statistics.mean(results):.3f}" for results in row.values())
        print(f"| {name} | {len(row[_BASELINE])} | {means} |")
    ours, baseline = ranks["all"]["ao search"], ranks["all"][_BASELINE]
    print(f"\nao search is at {statistics.mean(ours) / statistics.mean(baseline):.2f} times {_BASELINE}.")
    for name, answers in answered.items():
        print(f"ao inject on {name} answers {sum(answers)} of {len(answers)} queries from the other collections.")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.public_ranking", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="holds clones of gitbugs and compound-engineering-plugin")
    parser.add_argument("--held-out", action="store_true", help="the half that is reported, and never tuned on")
    arguments = parser.parse_args()
    if not arguments.folder:
        print("skipped: no folder of public notes was given; docs/performance.md says how to get them")
        return
    with tempfile.TemporaryDirectory(prefix="agentops-bench-") as scratch:
        Path(scratch, ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
        programs = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(HOME=scratch, PATH=programs, GIT_CONFIG_NOSYSTEM="1")
        report(*measure(arguments.folder, arguments.held_out, Path(scratch)))


if __name__ == "__main__":
    main()
