"""Makes free text safe: secrets out before it is stored, control characters out before it is shown."""

import functools
import re

REDACTED = "[redacted]"

_SECRET_NAME = r"(?:passw(?:or)?d|passphrase|secret|token|(?:api|access|private|secret|account|auth)[_-]?key(?:_base)?)"

_PASSWORD_OPTIONS = (
    r"(?:mysql(?:dump|admin)?|mariadb)(?: [^|;&\n]{0,300}?)?? -p",
    r"(?:sshpass|(?:docker|podman|az) login|mongo(?:sh|dump|restore)?)(?: [^|;&\n]{0,300}?)?? -p ?",
    r"redis-cli\b[^|;&\n]{0,300}? -a ",
    r"curl\b[^|;&\n]{0,300}? (?:-[a-zA-Z]*u ?|--user[ =])['\"]?[^\s:]{0,100}:",
)

# Where a pattern has a group, the group is context that stays.
_SHAPES = (
    r"-----BEGIN [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,60}-----|\Z)",
    r"(?<![A-Za-z0-9])(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|gl(?:pat|ptt|dt|rt|cbt)-[\w.-]{16,})",
    r"\b(?:sk-(?=[\w-]{0,60}[0-9A-Z])[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}|whsec_\w{16,}|xox[abeprs]-[\w-]{10,})",
    r"(?<![A-Za-z0-9])(?:(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,}|ya29\.[\w-]{20,})",
    r"\b(?:ATATT[\w=-]{20,}|SG\.[\w-]{16,}\.[\w-]{16,})",
    r"(?<![A-Za-z0-9])(?:npm_[A-Za-z0-9]{30,}|hf_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}|dckr_pat_[\w-]{20,})",
    r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}",
    r"(hooks\.slack\.com/services/)[\w/]+",
    r"(://[^\s/:@]{0,200}:)(?![$<{])[^\s/@]{1,500}(?=@)",
    r"(?i)(authorization[\"']?\s{0,3}[:=]\s{0,3}[\"']?(?:bearer|basic|token) )(?![$<{])[\w.~+/=-]{8,}",
    r"(?i)(\bbearer )(?=[\w.~+/=-]{0,80}\d)[\w.~+/=-]{20,}",
    # An assigned value is a secret unless it reads as code or prose: `token=$TOKEN`, `secret: required`.
    rf"(?i)({_SECRET_NAME}[\"']?\s{{0,3}}[:=]\s{{0,3}}[\"'])(?![$<{{\[])[^\s\"']{{6,}}",
    rf"(?i)({_SECRET_NAME}[\"']?(?:\s{{0,3}}=|:(?!:))\s{{0,3}}|--[a-z-]{{0,20}}{_SECRET_NAME} )"
    r"(?![$<{\[=])(?=[^\s\"']{0,80}\d)[^\s\"'(),;&]{6,}+(?!\()",
    r"((?:PASSWORD|PASSWD|SECRET|TOKEN|_KEY|_PASS|_PWD)=)(?![$<{\[])[^\s\"'(),;&]{8,}+(?!\()",
    rf"(?i)(\*\*(?:[a-z ]{{0,20}} )?(?:{_SECRET_NAME}|api key)(?::\*\*|\*\*:) ?`?)"
    r"(?![$<{\[])(?=\S{0,80}\d)[^\s`]{6,}",
    *(rf"(\b{lead})(?![$<\[])(?:'[^']*'|\"[^\"$][^\"]*\"|[^\s'\"`]+)" for lead in _PASSWORD_OPTIONS),
)
_CUES = re.compile(r"[_=:.-]|AKIA|ASIA|AIza|ATATT|earer|EARER")

# Control characters, line separators, direction overrides, surrogates and Unicode's non-characters.
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]"


@functools.cache
def _shapes() -> list[re.Pattern[str]]:
    return [re.compile(shape) for shape in _SHAPES]


def scrub(text: str) -> str:
    """Replace whatever looks like a credential."""
    if "\x1b" in text and (plain := uncoloured(text)) != text and (clean := scrub(plain)) != plain:
        return clean
    if not _CUES.search(text):
        return text
    for shape in _shapes():
        text = shape.sub(rf"\1{REDACTED}" if shape.groups else REDACTED, text)
    return text


def uncoloured(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", text)


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey. Newlines and tabs stay."""
    if text.isprintable():
        return text
    return re.sub(_UNPRINTABLE, lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, limit: int | None = None) -> str:
    """Printable text on a single line, cut to `limit` characters."""
    line = " ".join(text.split())
    if not line.isprintable():
        line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…"
