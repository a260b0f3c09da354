"""What the words of a heading or a line say. They only help: a plan in unknown words is read by its shape."""

import functools
import re
from typing import Literal

Role = Literal["acceptance", "verification", "requirements", "checks", "scope", "non_goals", "context", "ignored"]

# The first that fits the whole heading counts.
_ROLES: dict[Role, str] = {
    "non_goals": (
        r"non[ -]?goals?|(explicitly )?(out[ -]of|not in|outside( of)?)[ -]scope( .*)?|excluded|exclusions|not included"
        r"|(what )?(we('re| are) )?not doing|won't (do|have)|non[ -]?objectifs|hors p[ée]rim[èe]tre|nicht[ -]ziele"
        r"|fuera del? alcance|fora d[eo] escopo|非目[标標]|范围外|範圍外|対象外|スコープ外|범위 (밖|외)|вне рамок"
    ),
    # The checklists in spec-kit's templates are about the document, not about the work.
    "ignored": (
        r"review (&|and) acceptance checklist|execution (status|flow)|constitution (check|compliance).*"
        r"|progress tracking|quick guidelines|task generation rules|validation checklist|self[ -]review.*"
        r"|(open|outstanding|unresolved) questions|future .*|deferred.*|follow[ -]ups?( work)?"
    ),
    "scope": (
        r"(write[ -]|in[ -])?scope|paths|(critical |key |affected |new |modified |changed |target )?files?"
        r"( (to|that will) (be )?(creat|modif|chang|edit|touch|updat)\w*(( or | and |/| & )\w+)?"
        r"| changed| modified| affected| touched)?|alcance|escopo|umfang|p[ée]rim[èe]tre|范围|範圍|スコープ|범위"
    ),
    "checks": r"checks?",
    "acceptance": (
        r"acceptance( criteri(a|on)| examples| tests| scenarios)?|(success |completion |exit )?criteria|scenarios?"
        r"|done when|definition of done|(crit[eé]rios|escenarios|cen[áa]rios) de (acepta\w+|aceita\w+|aceite|éxito)"
        r"|(crit[èe]res|sc[ée]narios) d.acceptation|(akzeptanz|abnahme)(kriterien|szenarien)|критерии при[её]мки"
        r"|[验驗]收([标標][准準]|[场場]景|情境|[条條]件)|受け?入れ?(基準|条件|シナリオ)|(인수|수용|승인) ?(기준|조건)"
    ),
    "verification": (
        r"(automated |manual |final )?verification( steps| plan)?|test plan|how to (test|verify)"
        r"|verificaci[óo]n|verifica[çc][ãa]o|v[ée]rification|verifi(kation|zierung)|[验驗][证證]|検証(方法)?|검증|проверка"
    ),
    "requirements": (
        r"(added |modified |removed |renamed |(non-?)?functional )?requirements( trace)?|requisitos( funciona\w+)?"
        r"|exigences|anforderungen|(功能)?需求|(機能)?要件|요구 ?사항|требования"
    ),
    "context": (
        r"overview|background.*|context.*|introduction|(executive )?summary|purpose|why.*|motivation|rationale"
        r"|(the )?problem( statement| frame| identified| analysis| description| summary)?|diagnosis|root cause.*"
        r"|(current|project) (state|status|behaviou?r).*|status|glossary"
        r"|terminology|definitions|(\w+ )?notes?|assumptions.*|(\w+ )?constraints|risks?\b.*|(\w+ )?references?"
        r"|sources.*|see also|related.*|links|appendix.*|table of contents|contents|change ?log|clarifications"
        r"|(\w+ ){0,2}dependenc(y|ies)\b.*|prerequisites|alternatives?\b.*|(\w+ ){0,2}decisions|trade-?offs|impact"
        r"|key entities|edge cases|actors|interfaces|tech stack|format\b.*|path conventions|parallel (ex|opp).*"
        r"|implementation strategy|rollback.*|(\w+ )?research|findings|user story"
        r"|contexto|contexte|kontext|hintergrund|introdu(cción|ção)|einleitung|resum(en|o)|résumé|zusammenfassung"
        r"|überblick|glos+[áa]rio|glossaire|glossar|notas|hinweise|ries[gc]os|riscos|risques|risiken"
        r"|(主要|[关關][键鍵])[实實][体體]|背景|概[要述]|[简簡]介|はじめに|[术術][语語]表?|用語集?|[备備][注註考]|注意事[项項]|[风風][险險]|リスク"
        r"|コンテキスト|現状(分析)?|[现現][状狀](分析)?|設計判断|文[档檔]信息|技[术術][栈棧]|附[录錄]"
        r"|배경|개요|소개|용어( ?정의|집)?|참고|контекст|обзор|введение|глоссарий|примечания|риски"
    ),
}
_TASK_WORDS = (
    r"task|step|unit|tarea|paso|tarefa|passo|tâche|étape|aufgabe|schritt"
    r"|任[务務]|步[骤驟]|タスク|ステップ|작업|задача|шаг"
)
_REQUIREMENT_IDS = r"R|FR|NFR|REQ|AC|AE|SC|BR|SR|TR|TC|RF|RNF|CA"
_NUMBER = re.compile(
    r"(?P<word>(?:[^\W\d]+ ){0,2}|[^\W\d]{1,8}-?)#?(?P<number>\d+(?:\.\d+)*[a-z]?)(?=$|[\s.:)|\uff1a\uff08、—\u2013-])"
)
_IDENTIFIED = re.compile(
    rf"[*_`\[]*((?:{_REQUIREMENT_IDS}|T|TASK|U)-?\d+(?:\.\d+)*[a-z]?|[A-Z]{{2,6}}(?:-[A-Z]+\d*)?-\d{{3}}[a-z]?)"
    r"(?:[*_`\]]+|\.(?!\d)|\s*[:\uff1a|]| [—\u2013-] | (?=[\[(]|[A-Z][a-z]))"
)
_SCENARIO = re.compile(
    r"[*_]*(scenario( outline)?|escenario|cen[áa]rio|sc[ée]nario|szenario|сценарий|[场場]景|シナリオ|시나리오)"
    r"( ?[A-Z]?[\d.]+)?[*_]* ?([:\uff1a]|[—\u2013-] |$)",
    re.IGNORECASE,
)
_STEP = re.compile(r"[*_]*(given|when|whenever|if|while|where|then|and|but)(?![^\W_])", re.IGNORECASE)
_BOLD_KEYWORD = re.compile(r"\*\*[^*:\uff1a`]{1,14}\*\*(?![:\uff1a])")


def plain(text: str) -> str:
    """Without emphasis, and without the emoji and marks of progress around it."""
    text = re.sub(r"\*\*|__(?=\s|$)|^__", "", " ".join(text.split()))
    text = re.sub(r"\s*[✅✓✔🎯⚠].*$", "", text) or text
    return re.sub(r"^[^\w`\[(\"'./]+", "", text).rstrip(":\uff1a ")


def fields(text: str) -> list[str]:
    """A block's text, cut before each line that starts with a label, such as `Depends on:`."""
    return re.split(r"\n\s*(?=[*_]*[A-Za-z][A-Za-z /-]{0,24}[*_]*:(?!/))", text)


@functools.lru_cache(4096)
def role_of(heading: str) -> Role | None:
    if len(heading) > 300:
        return None
    words = re.sub(r"^\d+(\.\d+)*[.)]? +|\s*[*_]*[(\uff08][^()]*[)\uff09][*_]*$", "", plain(heading))
    words = words.strip("*_: ").replace("\u2019", "'").lower()
    if len(words) > 80:
        return None
    for role, pattern in _ROLES.items():
        if re.fullmatch(pattern, words):
            return role
    return None


@functools.lru_cache(4096)
def number_of(heading: str) -> tuple[str, str] | None:
    """The word and the number of one in a series: `Phase 2: Core` gives phase and 2, and `2. Core` no word."""
    words = plain(heading)
    if re.match(r"(?i)(requirement|requisito|exigence|anforderung|требование|需求|要件|요구 ?사항) ?[:\uff1a]", words):
        return "requirement", ""
    if found := re.match(r"第([\d一二三四五六七八九十]+)(\w{1,2})|(?i:(phase|part|stage)) ([A-Z]{1,4})\b", words):
        return (found[2], found[1]) if found[1] else (found[3].lower(), found[4].lower())
    found = _NUMBER.match(words)
    return (found["word"].strip(" -").lower(), found["number"]) if found else None


def is_task(heading: str) -> bool:
    word, _ = number_of(heading) or ("", "")
    return bool(re.fullmatch(rf"t|u|(implementation )?({_TASK_WORDS})", word))


def is_requirement(heading: str) -> bool:
    word, _ = number_of(heading) or ("", "")
    return bool(re.fullmatch(rf"requirement|{_REQUIREMENT_IDS}", word, re.IGNORECASE))


def id_of(text: str) -> str | None:
    """The id that a requirement or a task starts with, such as FR-001, R2 or T014."""
    found = _IDENTIFIED.match(text)
    return found[1] if found else None


def opens_scenario(text: str) -> bool:
    return bool(_SCENARIO.match(text.lstrip()))


def step_word(text: str) -> str | None:
    found = _STEP.match(text.lstrip())
    return found[1].lower() if found else None


def has_outcome(text: str) -> bool:
    return bool(re.search(r"(?i)(?<![^\W_])(then|shall)(?![^\W_])", text))


def is_whole_scenario(text: str) -> bool:
    """One line that holds a scenario, or a requirement with SHALL. In any language, its keywords may be bold."""
    if re.search(r"\bSHALL\b", text):
        return True
    if _BOLD_KEYWORD.match(text) and len(_BOLD_KEYWORD.findall(text)) >= 3:
        return True
    word = step_word(text)
    is_keyword = text.startswith(("*", "_")) or text[:2].isupper()
    is_keyword |= word == "given" and bool(re.search(r"(?i)\bwhen\b", text))
    return is_keyword and word not in (None, "then", "and", "but") and has_outcome(text)
