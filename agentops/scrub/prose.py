"""Secrets that a sentence gives away, as in "the staging password is hunter2"."""

import re

from agentops.scrub import REDACTED, has_cue
from agentops.scrub.named import NameKind, could_be_secret, is_words

_CUES = ("pass", "pwd", "pw ", "pw'", "secret", "token", " key", "cred", "login")
_NOUN = (
    r"\b(?:(?P<password>pass(?:word|wd|phrase|code)|pwd?)"
    r"|secret|token|(?:api|access|secret|private|licen[cs]e|signing|encryption) key)\b"
)
# The text between quotes, or else one word without the punctuation after it.
_VALUE = (
    r"""[(*]{0,3}+(?P<quote>["'`\u201c\u2018])?"""
    r"""(?P<value>(?(quote)[^"'`\u201d\u2019]{1,200}|[^\s"'`]{0,500}[^\s"'`.,;:)?*]))"""
    r"""(?(quote)["'`\u201d\u2019])"""
)
_WHOSE = r"(?: (?:for|of|to|on|in)(?: \S{1,60}+){1,6}?)?"
_IS = r"(?: is| was|['\u2019]s| will be| should be| remains)(?: now| still| just| always)?"
_CHANGED = r"(?: is| was| has been)? (?:set|reset|changed|rotated|defaults) to"
# These state a value.
_STATEMENTS = (
    rf"{_NOUN}{_WHOSE}(?:{_CHANGED}|{_IS}):? {{1,9}}{_VALUE}",
    rf"\b(?:set|reset|change|changed|update|updated)(?: \S{{1,40}}+){{0,3}}? {_NOUN}{_WHOSE} to {_VALUE}",
)
# These are as often about something else, so the value itself must look like a secret.
_MENTIONS = (
    rf"(?:,|\b(?:with|and|using|use|enter|try))(?: the)? {_NOUN} {_VALUE}",
    rf"(?<!\S){_VALUE} (?:as|is) (?:the|its|my|our|your|a)(?: \w{{1,20}}+)? {_NOUN}(?! [a-z]{{5}})",
    rf"\b(?P<password>credentials|creds|login){_WHOSE}(?: are| is|:) [\w.@-]{{1,60}}+(?::(?!//)| ?/ ?){_VALUE}",
)
# What a sentence says about a password, although it has a digit: a format, a method, a product or a size.
_TECHNICAL = (
    r"(?i)(?:hmac|sha|md|argon|pbkdf|base|utf|ucs|aes|rsa|latin|cp|rfc|iso|oauth|rot|ed|x|[hre]s|pkcs|u?int|v)"
    r"[-#]?\d[\d.]*[a-z]{0,2}(?![a-z\d!])|1password|2fa|\d+[-+]*(?:char|byte|bit|digit|word|day|hour|min|sec)"
    r"|[\w.]+-(?:[a-z]+ed|specific|aware|only|safe|compatible|style|like|dependent)$|\d+-[a-z]+$|\d{4}-\d\d-\d\d"
)
# A call, a file, a variable, an option or the number of an issue.
_CODE = (
    r"[\w.]+[(\[=]|[\w.-]*/[\w./-]+\.\w+|[\w.-]+\.(?:env|ini|json|md|pem|py|toml|txt|ya?ml)\b"
    r"|[a-z]+(?:[_.][a-z]+)+$|[a-z_.]*[_.](?:password|token|key|hash)\w*$|[A-Z\d]+(?:_[A-Z\d]+)+$|[-#]"
)
# In quotes, these tell a password's state and not its value.
_STATE = r"(?i)\b(?:\w+ed|missing|blank|empty|wrong|incorrect|invalid|unknown|strong|weak|too|not|pass\w*|token)\b"
_SHORTEST_TOKEN = 12


def clear(text: str) -> str:
    if not has_cue(text, _CUES):
        return text
    # A long text has few lines with such a word, and the patterns are slow to search with.
    return "\n".join(_clear_line(line) if has_cue(line, _CUES) else line for line in text.split("\n"))


def _clear_line(line: str) -> str:
    if not re.search(rf"(?i){_NOUN}|\b(?:credentials|creds|login)\b", line):
        return line
    for sentence in (*_STATEMENTS, *_MENTIONS):
        line = re.sub(sentence, _without_the_secret, line, flags=re.IGNORECASE)
    return line


def _without_the_secret(sentence: re.Match[str]) -> str:
    if not _gives_a_secret(sentence):
        return sentence[0]
    start, end = sentence.span("value")
    return sentence.string[sentence.start() : start] + REDACTED + sentence.string[end : sentence.end()]


def _gives_a_secret(sentence: re.Match[str]) -> bool:
    value = sentence["value"]
    kind = NameKind.PASSWORD if sentence["password"] else NameKind.TOKEN
    if not could_be_secret(kind, value) or re.match(_TECHNICAL, value) or re.match(_CODE, value):
        return False
    has_digit = bool(re.search(r"\d", value))
    if kind is NameKind.TOKEN:
        return has_digit and len(value) >= _SHORTEST_TOKEN and " " not in value and not is_words(value)
    if value.isdigit():
        is_a_count = re.compile(r" [a-z]+s\b").match(sentence.string, sentence.end())
        return not is_a_count
    if has_digit or re.search(r"\w[!@#$%^&*+]+\w|\A[a-z]+(?:-[a-z]{4,}){3,}\Z", value):
        return True
    # Only quotes tell "the password is swordfish" from "the password is wrong".
    return bool(sentence["quote"]) and sentence.re.pattern in _STATEMENTS and not re.search(_STATE, value)
