"""Text as search terms, and as a gist that two spellings of one statement share."""

import functools
import re
import unicodedata
from collections.abc import Iterator

from agentops.store.event import fingerprint


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


STOP_WORDS = word_set("""
    a about after again all also always am an and any are as at be because been before being both but by can cannot
    could d did didn do does doesn doing don each for from get gets had has have he her here his how i if in into is
    isn it its just ll m may me might more most must my no nor not of off on once one only or other our out over own re
    s same she should so some still such t than that the their them then there these they this those through to too
    under until up us use used uses using ve very via want was way we were what when where which while who why will with
    without would you your""")
EVERYDAY = word_set("""
    add avoid break broke broken bug bugs case cases change changes check code coding consider done double edge error
    errors everyone experience follow future general generally go handle handling hard issue issues job keep know
    learned look make making maybe mistake mistakes much need needed needs never new next now often pay people
    please practice practices problem problems quality readable really seems simple software take test tested testing
    tests think time try usually watch went working write writing""")
# How people steer a conversation. A prompt of only these names no subject.
REQUESTS = word_set("""
    agreed ahead alright approved awesome bye change changed cheers continue cool correct done else excellent explain
    fine finish fix go going good got great hello help hey hi keep lgtm like longer look looks next nice nope now ok
    okay perfect please proceed ready right run see ship shorter show sorry sounds start stop summarise summarize sure
    tell thank thanks thx try undo wait work worked works wrong yeah yep yes""")
TITLE_CHARACTERS = 160
_FILLER = word_set("a an the please should must we you that really simply also")
_SAME = {"don't": "not", "dont": "not", "never": "not", "shouldn't": "not", "mustn't": "not", "can't": "cannot"}
_SAME |= {"doesn't": "does not", "isn't": "is not", "aren't": "is not", "are": "is"}
_SAME |= {"whenever": "when", "each": "every", "since": "because"}
_PREAMBLE = r"(?i)^\s*(?:(?:remember|make sure|be sure|ensure) (?:to|that) |(?:note|remember|important): )"
# "Always" adds nothing to a rule, but it does to a fact: "the test always fails".
_IMPLIED = r"(?i)(?:^|(?<=[,.:;] )|(?<=\bwe )|(?<=\byou )|(?<=\bmust )|(?<=\bshould ))always |(?<!\S)do (?=not )"
_LEADING_CONDITION = r"(?i)\A((?:after|before|if|unless|when|whenever) [^,]+), ([^,.;]+)\.?\Z"
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: scripts whose words spaces do not delimit.
_UNSPACED = "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+)"
_WITHIN_IDENTIFIER = r"[A-Z](?<=[A-Za-z0-9].)|[0-9](?:(?<=[A-Za-z].)|[a-z])"
_HUMPS = r"[A-Z]{2,}s\b|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+"


def terms(text: str) -> list[str]:
    """The words in order, with identifiers split. `parseHTTPDate` also appears whole, at the end."""
    if text.isascii() and not re.search(_WITHIN_IDENTIFIER, text):
        return _words(text.lower())
    found: list[str] = []
    whole: list[str] = []
    for word in _words(text):
        if not word.isascii():
            found += _pieces(word.casefold())
        elif (word.isalpha() and (word.islower() or word.istitle())) or len(parts := re.findall(_HUMPS, word)) == 1:
            found.append(word.lower())
        else:
            found += map(str.lower, parts)
            whole.append(word.lower())
    return found + whole


def content(text: str) -> list[str]:
    """The terms that say what a text is about."""
    return [term for term in terms(text) if term not in STOP_WORDS]


def split_title(text: str) -> tuple[str, str]:
    """The first line, or as many of its words as a title could have, and the rest."""
    title = text.lstrip().partition("\n")[0]
    if len(title) > TITLE_CHARACTERS:
        title = title[:TITLE_CHARACTERS].rsplit(maxsplit=1)[0]
    return title, text.lstrip().removeprefix(title)


def start_of(term: str) -> str:
    """Enough of a term to find it again in a text that the index has matched, however it is inflected there."""
    return term[: max(4, len(term) - 3)]


def indexed(text: str) -> str:
    """What the search index gets. A single Chinese character is a word too."""
    singles = "" if text.isascii() else "".join(re.findall(_UNSPACED, text))
    return " ".join([*terms(text), *singles])


def gist(text: str) -> str:
    """Equal for texts that differ only in case, punctuation, filler words, inflection and where a condition stands.

    Other word order, negations, numbers, operators and anything that looks like code all count.
    """
    kept = [root(word) if prose else word for word, prose in _wording(text) if not (prose and word in _FILLER)]
    return _key(kept or text.split())


def wording(text: str) -> str:
    """Like the gist, but filler words and inflection count."""
    return _key([word for word, _ in _wording(text)])


def only_endings_differ(one: str, other: str) -> bool:
    """Whoever says it again with nothing changed but `order` to `orders` means that change."""
    left, right = ([word for word, _ in _wording(text)] for text in (one, other))
    return left != right and [*map(root, left)] == [*map(root, right)]


def _wording(text: str) -> Iterator[tuple[str, bool]]:
    """Each word, and whether it is prose. Code stays as it was written."""
    plain = " ".join(unicodedata.normalize("NFC", text).replace("\u2019", "'").split())
    plain = re.sub(_LEADING_CONDITION, r"\2 \1", re.sub(_IMPLIED, "", re.sub(_PREAMBLE, "", plain)))
    shouted = plain.isupper()
    for position, (code, token) in enumerate(re.findall(r"`([^`]+)`[.,;:!]*|([^\s`]+)", plain)):
        bare = code or (token if token.endswith("/...") else token.rstrip(".,;:!")).strip("\"'") or token
        lower = bare.lower()
        cased_as_prose = shouted or bare.islower() or (bare.istitle() and (bare != "A" or not position))
        if not code and (lower in _SAME or (lower.isalpha() and cased_as_prose) or lower == "not"):
            yield from ((word, True) for word in _SAME.get(lower, lower).split())
        else:
            yield bare, False


def _key(words: list[str]) -> str:
    return fingerprint(" ".join(words).encode(errors="backslashreplace").decode())


@functools.lru_cache(maxsize=10_000)
def root(word: str) -> str:
    """Short words stay whole: `https` is not the plural of `http`."""
    if word.endswith(("ies", "ied")) and len(word) >= 6:
        return word[:-3] + "y"
    for ending in ("ing", "ed", "es", "s", "e"):
        if word.endswith(ending) and len(word) - len(ending) >= 4 and not word.endswith(("ss", "tps")):
            return word.removesuffix(ending)
    return word


def _words(text: str) -> list[str]:
    if text.isascii():
        return re.findall(r"[A-Za-z0-9]+", text)
    # A regular expression's \w would cut Hindi or Thai words at each vowel sign.
    normal = unicodedata.normalize("NFKC", text)
    return "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in normal).split()


def _pieces(word: str) -> list[str]:
    """Runs of an unspaced script become overlapping pairs of characters."""
    found = []
    for number, run in enumerate(re.split(_UNSPACED, word)):
        is_unspaced = number % 2 == 1
        if is_unspaced:
            found += [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
        elif run:
            found.append(run)
    return found
