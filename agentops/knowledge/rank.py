"""How well a learning fits a question. Pure rules, tuned on the ranking benchmark's tuning set."""

import os
from collections.abc import Iterable

from agentops.paths import Patterns
from agentops.state.fulltext import Match

SAME, COVERS, WITHIN = 1.0, 0.6, 0.25


def relevance(match: Match, best_bm25: float) -> float:
    """From 0 to 1. BM25 alone lets one rare word beat most of the query."""
    return float(match.bm25 / best_bm25 * match.coverage**0.5)


def answers(match: Match) -> bool:
    """Whether a match is more than a chance word in common."""
    return match.coverage >= 0.5 or (match.matched >= 2 and match.coverage >= 0.27) or match.evidence >= 2.5


def closeness(homes: Iterable[str], work: Iterable[str]) -> float:
    """How near a learning's paths are to the paths being worked on."""
    homes, work = set(homes), set(map(os.path.normpath, work))
    if not homes or not work:
        return 0.0
    if homes & work:
        return SAME
    if any(map(Patterns(homes).__contains__, work)):
        return COVERS
    return WITHIN if any(map(Patterns(work).__contains__, homes)) else 0.0


def score(fit: float, *, freshness: float, utility: float = 0.5, doubted: bool = False) -> float:
    """Age and utility settle close calls. Neither can lift a poor fit over a good one.

    What is stale or an anti-pattern is `doubted`.
    """
    return fit * (0.65 + 0.35 * freshness) * (0.7 + 0.6 * utility) * (0.5 if doubted else 1.0)
