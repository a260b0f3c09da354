"""Splits the options of a command from its operands."""

import re


def leading_options(words: list[str], valued: str) -> tuple[list[tuple[str, str]], list[str]]:
    """The options ahead of the first operand, with their values, and the words from there on."""
    options, at, takes_value = [], 0, valued.split()
    while at < len(words) and (words[at].startswith("-") or words[at] in takes_value):
        word = words[at]
        at += 1
        if word == "--":
            break
        if word in takes_value:
            options.append((word, words[at] if at < len(words) else ""))
            at += 1
        elif word[:2] in takes_value:
            options.append((word[:2], word[2:]))
        else:
            name, _, value = word.partition("=")
            options.append((name, value))
    return options, words[at:]


def shell_options(words: list[str]) -> tuple[set[str], list[str]]:
    """What the arguments of a shell or of `set` switch on, as letters and as names, and the operands."""
    flags, at = set[str](), 0
    while at < len(words) and words[at].startswith(("-", "+")):
        word = words[at]
        if word == "--":
            return flags, words[at + 1 :]
        takes_value = word == "--rcfile" or bool(re.fullmatch(r"[-+][a-zA-Z]*[oO]", word))
        if re.fullmatch(r"-[a-zA-Z]+", word):
            flags.update(word[1:])
            if takes_value:
                flags.update(words[at + 1 : at + 2])
        at += 2 if takes_value else 1
    return flags, words[at:]
