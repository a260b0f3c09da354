"""Secrets that are known by their name: `password = ...` in any language, and the variables of the environment."""

import enum
import functools
import re
from collections.abc import Iterator, Mapping

from agentops.scrub import REDACTED, has_cue

# JSON inside JSON puts backslashes before a quote.
QUOTE = r"""\\{0,7}["']"""
# A name, and what stands between it and its value.
_ASSIGNMENT = (
    r"(?<![\w.-])(?P<name>(?P<option>--(?!no-))?+[\w.-]++)(?:"
    rf"(?:{QUOTE})?\]?(?:: ?(?:str|string|String|&str))?[ \t]{{0,40}}(?P<sign>=>|:=|=(?!=)|:(?![:?+-]))[ \t]{{0,40}}"
    r"|%3[Dd]"  # `=` in a URL that is part of another URL
    r"|(?P<bold>:\*\*|\*\*:) ?`?"
    rf"|(?P<call>\(|{QUOTE}, ?|{QUOTE} value=)(?={QUOTE})"
    r"|(?P<tag>>)(?=[^<\s]{1,200}</)"
    r"|(?(option) (?!-)|(?!)))"  # Only an option's value follows a space.
)
_CUES = ("pass", "pwd", "secret", "token", "key", "auth", "credential", "pat", "dsn")
_REFERENCE = r"\$[({]|\$[A-Z_][A-Z0-9_]*\b|\$[a-z_]+$|[<{\[`]|%[\w(]\w*(?:%|\)s)?$|#\{|\*+$|[.…]+$|(?i:x+)$"
_PLACEHOLDERS = frozenset(
    {"changeme", "dummy", "example", "fake", "mock", "none", "null", "placeholder", "redacted", "sample", "test"}
    | {"testing", "todo", "undefined", "unused", "your"}
)
_NOT_VALUES = frozenset(
    {"disabled", "enabled", "false", "hidden", "insecure", "optional", "password", "postgres", "required", "secret"}
    | {"string"}
)
_PROSE = frozenset({"be", "cannot", "enter", "invalid", "must", "not", "please", "required", "should", "the", "too"})
# Before `key`, `token` or `pass`, these words make it something other than a credential, or surely one.
_HARMLESS_KINDS = frozenset(
    {"bos", "cache", "eos", "first", "foreign", "gpg", "group", "idempotency", "issue", "last", "lookup", "max", "min"}
    | {"next", "num", "object", "pad", "page", "partition", "per", "primary", "project", "public", "publishable"}
    | {"render", "routing", "second", "sort", "stop", "total", "unk"}
)
_SECRET_KINDS = frozenset(
    {"access", "account", "api", "auth", "encryption", "license", "master", "private", "secret", "signing"}
)
_NAME_ENDINGS = frozenset({"b64", "base", "base64", "dev", "live", "prod", "production", "staging", "value"})

_SHORTEST_VALUE = 6
# A shorter value of a variable is likely to occur in a text by chance.
_SHORTEST_VARIABLE = 8
_LOOKED_AT = 200


class NameKind(enum.Enum):
    PASSWORD = "a person chose the value, so it can be any word or number"
    TOKEN = "a program made the value"
    UNSURE = "as in STRIPE_KEY and BUILD_KEY: only the value can tell"


def is_reference(value: str) -> bool:
    """Whether it stands for a value that is elsewhere: `$TOKEN`, `{{ token }}`, `<password>`, `****`."""
    return bool(re.match(_REFERENCE, value))


def clear_environment(text: str, environment: Mapping[str, str]) -> str:
    if len(text) < _SHORTEST_VARIABLE:
        return text
    for value, name in _secret_values(tuple(environment.items())):
        text = text.replace(value, f"${name}")
    return text


def clear_assignments(text: str) -> str:
    if not has_cue(text, _CUES):
        return text
    kept, done = [], 0
    for assignment in re.finditer(_ASSIGNMENT, text):
        if assignment.end() >= done and (span := _secret_span(assignment)):
            kept += [text[done : span[0]], REDACTED]
            done = span[1]
    return "".join(kept) + text[done:]


@functools.lru_cache(maxsize=1)
def _secret_values(variables: tuple[tuple[str, str], ...]) -> list[tuple[str, str]]:
    """Each spelling of each secret, with its variable. The longest come first, since one may hold another."""
    found: dict[str, str] = {}
    for name, value in variables:
        for secret in _secrets_in(name, value.strip()):
            if len(secret) >= _SHORTEST_VARIABLE:
                found |= dict.fromkeys(_spellings(secret), name)
    return sorted(found.items(), key=lambda each: -len(each[0]))


def _secrets_in(name: str, value: str) -> Iterator[str]:
    kind = _kind_of(name)
    if kind is None and re.search("(?i)token|secret|passw", name):
        # As in TOKEN_FOR_DEPLOYS. It may as well be PASSWORD_STORE_DIR or MAX_TOKENS.
        kind = NameKind.UNSURE
    if kind and could_be_secret(kind, value) and value.lower() not in name.lower():
        yield value
        # A command may print one line of a key.
        yield from (line.strip() for line in value.split("\n") if re.fullmatch(r"\s*\S{32,}\s*", line))
    url = re.match(r"[\w+:]+://[^/:]*:(.+)@", value)
    if url and could_be_secret(NameKind.UNSURE, url[1]):
        from urllib.parse import unquote

        yield from (url[1], unquote(url[1]))


@functools.lru_cache(maxsize=4096)
def _kind_of(name: str) -> NameKind | None:
    """Read from the name's last word, so that `token_count` and `PASSWORD_FILE` are no secrets."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+(?:64)?", name)]
    while words and words[-1] in _NAME_ENDINGS:
        words.pop()
    if not words:
        return None
    last = words[-1]
    before = words[-2] if len(words) > 1 else ""
    if last.endswith(("password", "passwd", "passphrase")) or last == "sshpass" or (last == "pwd" and name != "PWD"):
        return NameKind.PASSWORD
    if last.endswith("secret"):
        return NameKind.TOKEN
    if before in _HARMLESS_KINDS:
        return None
    if last == "pass":
        return NameKind.PASSWORD if before and name.isupper() else NameKind.UNSURE
    if last.endswith("token") or (last.endswith("key") and (last[:-3] or before) in _SECRET_KINDS):
        return NameKind.TOKEN
    if last in ("auth", "credential", "credentials") or (last in ("key", "pat", "dsn") and before and name.isupper()):
        return NameKind.UNSURE
    return NameKind.UNSURE if name == "PWD" else None


def _secret_span(assignment: re.Match[str]) -> tuple[int, int] | None:
    """Where the assigned value starts and ends, if it is a secret."""
    name, text, start = assignment["name"][-80:], assignment.string, assignment.end()
    kind = _kind_of(name)
    if kind is None or (assignment["call"] and not _is_setting(assignment)):
        return None
    # Go and others report a test as `PASS: TestLogin2`.
    if name == "PASS" and assignment["sign"] == ":":
        return None
    quoted = re.compile(rf"[bru]?({QUOTE})").match(text, start)
    if quoted:
        start = quoted.end()
        # Inside plain quotes, a backslash escapes the next character. Escaped quotes end at the next such quote.
        pattern = rf"(?:\\.|[^\\\n{quoted[1]}])*" if len(quoted[1]) == 1 else rf"(?:(?!{re.escape(quoted[1])}).)*"
    elif assignment["tag"]:
        pattern = r"[^<]*"
    elif _in_connection_string(assignment):
        # Between two semicolons, a value may hold spaces.
        with_spaces = r"[^\s\"'`;\\][^\n\"'`;=\\]{0,60}(?=;)|" if text.endswith(";", 0, assignment.start()) else ""
        pattern = r"\{[^{};]*;[^{}]*\}|" + with_spaces + r"[^\s\"'`;\\]*"
    else:
        pattern = r"(?:[^\s\"'`(),;&\\]|[,&](?![\w.-]{1,40}=)(?=[^\s\"'`(),;&\\]))*"
    value = _match(pattern, text, start, start + _LOOKED_AT)
    if text.startswith("$(", start) or not could_be_secret(kind, value.removeprefix("{") if ";" in value else value):
        return None
    if quoted and _reads_as_text(name, kind, value):
        return None
    if not quoted and _reads_as_code(assignment, kind, value):
        return None
    return start, start + len(_match(pattern, text, start, len(text)))


def _match(pattern: str, text: str, start: int, end: int) -> str:
    found = re.compile(pattern).match(text, start, end)
    return found[0] if found else ""


def _is_setting(call: re.Match[str]) -> bool:
    """`setPassword("x")` and `define("DB_PASSWORD", "x")` are. `get_secret("x")` and `["token", "x"]` are not."""
    if call["call"] == "(":
        return call["name"].rpartition(".")[2].lower().startswith(("set", "with"))
    before = call.string[max(call.start() - 12, 0) : call.start()]
    return call["call"].endswith("=") or bool(re.search(rf"(?i)(?:define|put|set\w*)\({QUOTE}$", before))


def _in_connection_string(assignment: re.Match[str]) -> bool:
    before = assignment.string[max(assignment.start() - 2, 0) : assignment.start()]
    if assignment["sign"] != "=" or not assignment[0].endswith(assignment["name"] + "="):
        return False
    return before.rstrip().endswith(";") or assignment["name"] in ("Pwd", "Password")


def could_be_secret(kind: NameKind, value: str) -> bool:
    if len(value) < _SHORTEST_VALUE or is_reference(value) or value.lower() in _NOT_VALUES:
        return False
    if is_words(value):
        is_location = value.startswith(("/", "./", "../", "~/")) or "://" in value
        is_placeholder = not _PLACEHOLDERS.isdisjoint(re.findall("[a-z]+", value.lower()))
        if is_location or is_placeholder or kind is NameKind.UNSURE:
            return False
    is_path = re.fullmatch(r"(?:~|\.{0,2}|https?:/)/[\w./:-]+", value) and not re.search(r"[^/]{24}", value)
    if kind is NameKind.UNSURE and is_path:
        return False
    is_count = bool(re.fullmatch(r"[\d_.,]{1,11}", value))
    return kind is NameKind.PASSWORD or not is_count


def is_words(value: str) -> bool:
    """Such as `unit-tests-py311`, `settings.apiToken` and `~/.ssh/id_rsa`, as opposed to `hunter2` or a random text."""
    word = r"(?:[A-Z]?[a-z]{2,24}+){1,5}+|[A-Z]{1,16}|[a-zA-Z]{0,3}\d{0,3}|\d{4}"
    return all(re.fullmatch(word, part) for part in re.split(r"[-_./:~ ]", value[:_LOOKED_AT]))


def _reads_as_text(name: str, kind: NameKind, value: str) -> bool:
    """In quotes: a message such as `"password": "must not be empty"`, or a label such as `token = "number"`."""
    if value.startswith(" "):
        return True  # The quote closed a text, as in "Password: ".
    if " " in value:
        return kind is not NameKind.PASSWORD or not _PROSE.isdisjoint(value.lower().split())
    if is_words(value) and _kind_of(value) and re.search("[-_.]", value) and not name.isupper():
        return name.lower().endswith(re.split("[-_.]", value.lower())[-1])
    return name == "token" and value.isalpha() and len(value) < 12


def _reads_as_code(assignment: re.Match[str], kind: NameKind, value: str) -> bool:
    """Without quotes: `token = tokenize2(source)`, `password=args.password`, or prose after a colon."""
    name, text = assignment["name"], assignment.string
    end = assignment.end() + len(value)
    after = text[end : end + 1]
    if assignment["tag"] or _in_connection_string(assignment):
        return False
    is_call = after == "(" and re.fullmatch(r"[\w.:]+", value)
    is_lookup = re.match(r"[a-zA-Z_][\w.]*\[", value)
    if is_call or is_lookup or ("." in value and not value[0].isdigit() and is_words(value)):
        return True
    is_tight = assignment[0].endswith((f"{name}=", "%3D", "%3d"))
    if is_tight and name.isupper():
        return len(value) < _SHORTEST_VARIABLE and is_words(value)
    names_a_type = re.fullmatch(r"[\w.]*(?:Token|Secret|Key|Auth|Credentials)T?", value)
    if names_a_type and kind is not NameKind.PASSWORD:
        return True
    if kind is NameKind.PASSWORD and is_tight:
        is_argument = after in (",", ")") and value.isidentifier()
        return is_words(value) and (is_argument or _kind_of(value) is not None)
    if kind is NameKind.PASSWORD:
        return is_words(value) and (not re.search(r"\d", value) or bool(re.match(r"\d+-[a-z]", value)))
    return is_words(value) or value.rstrip("0123456789") == name or not re.search(r"\d|[a-z][A-Z]", value)


def _spellings(secret: str) -> tuple[str, ...]:
    import base64
    import json
    from urllib.parse import quote

    encoded = base64.b64encode(secret.encode(errors="replace")).decode()
    return secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace"), encoded
