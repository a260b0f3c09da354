"""Plans in the shapes that spec-kit, Kiro, OpenSpec and agents write. The texts are made up."""

import pytest

from agentops.errors import AgentOpsError
from agentops.intents.reading.plan import Plan
from tests.world import data

SPEC_KIT_SPEC = """\
# Feature Specification: Loans

**Status**: Draft

## User Scenarios & Testing *(mandatory)*

### User Story 1 - Borrow a book (Priority: P1)

**Independent Test**: Borrow one.
**Acceptance Scenarios**:
1. **Given** a free book, **When** I borrow it, **Then** it is mine
2. **Given** a lent book, **When** I borrow it,
   **Then** I am refused

### Historia 2 - Devolver (Prioridad: P2)

**Lo que debe pasar**:

1. **Dado** un préstamo, **Cuando** lo devuelvo, **Entonces** queda libre

### Edge Cases
- What happens when the book is lost?

## Requirements *(mandatory)*
- **FR-001**: The system MUST keep loans for a year
  - also those that were renewed

### Cosas importantes
- **Loan**: a book and a reader

## Review & Acceptance Checklist
- [x] No implementation details
"""
SPEC_KIT_TASKS = """\
# Tasks: Loans

## Format: `[ID] [P?] Description`
- **[P]**: Can run in parallel

## Phase 1: Setup
- [X] T001 Create the table

## Phase 2: User Story 1 - Borrow (Priority: P1) 🎯 MVP
### Tests for User Story 1
- [ ] T002 [P] [US1] Test borrowing
### Implementation for User Story 1
- [ ] T003 [US1] Borrow in src/loans.py

**Checkpoint**: it works

## Phase 3: User Story 2 - Return
- [ ] T004 [US2] Return

## Phase 4: User Story 3 - Renew
- [ ] T005 [US3] Renew

## Phase 5: Polish
- [ ] T006 Write the manual

## Dependencies & Execution Order
- **User Story 3 (P3)**: Depends on US1 (independent of US2)
- T002 and T004 can run in parallel

## Implementation Strategy
1. Complete Phase 1
"""
KIRO_TASKS = """\
# Implementation Plan

- [ ] 1. Set up the project
  - Create the folders
  - _Requirements: 1.1_
- [-] 2. Build the model
  - [x] 2.1 Write the class
    ```bash
    touch example
    ```
  - [ ]* 2.2 Test it
- [ ] 3. Build the page
- [ ] 3.1 List the loans
"""
KIRO_REQUIREMENTS = """\
# 要件定義

## 言葉
- **貸出**: 本を借りること

### 要件1
**ユーザーストーリー:** 読者として借りたい
#### 満たすこと
1. WHEN 本を借りる THEN システム SHALL 記録する
2. 貸出は二週間であること

### 要件2
#### 満たすこと
1. 返却できること
"""
OPENSPEC = """\
## ADDED Requirements
### Requirement: Listing
The command SHALL list:
- loans
- readers

#### Scenario: Two steps
- **WHEN** it runs
- **THEN** it prints:
  ```bash
  touch example
  ```
- **WHEN** it runs again
- **THEN** it prints the same

#### Scenario: Nothing lent
- **WHEN** there is none
- **THEN** it says so

## REMOVED Requirements
### Requirement: Fines
**Reason**: Nobody paid
"""
AGENT_STEPS = """\
# Loans plan

## Global Constraints
- No new dependency

### Task 1: Store
**Files:**
- Create: `src/store.py`
- Modify: `src/app.py:10-20` (the `main` function)

- [ ] **Step 1: Write the test**

```markdown
- [ ] not a task
```

Run: `pytest`

- [ ] **Step 2: Make it pass**

### Task 2: Manual
**Depends on:** None

**Files:**
- Create: `docs/loans.md`

- [ ] **Step 1: Write it**
"""


def texts(plan):
    return [text for text, _ in Plan(plan, "plan.md").whole().criteria]


def split(plan):
    return [(part.title, len(part.criteria), part.needs) for part in Plan(plan, "plan.md").split()]


@pytest.mark.parametrize(
    ("plan", "starts"),
    [
        (SPEC_KIT_SPEC, ["**Given** a free", "**Given** a lent", "**Dado**", "**FR-001**"]),
        (SPEC_KIT_TASKS, ["T001", "T002", "T003", "T004", "T005", "T006"]),
        (KIRO_TASKS, ["1. Set up", "2. Build the model: 2.1", "2. Build the model: 2.2", "3. Build the page: 3.1"]),
        (KIRO_REQUIREMENTS, ["WHEN 本", "貸出は", "返却"]),
        (OPENSPEC, ["Scenario: Two steps", "Scenario: Nothing", "Removed, and no longer holds: Requirement: Fines"]),
        (AGENT_STEPS, ["**Step 1: Write the test", "**Step 2", "**Step 1: Write it"]),
        ("# Plan\n## Context\n- slow\n## Changes\n- Index it\n## Verification\n1. It is fast", ["Index it", "It is"]),
        ("# Plan\n## 1. Bauen\n- Packen\n  - schnell\n## 2. Liefern\nHochladen.", ["Packen - schnell", "2. Liefern"]),
        ("# Plan\n## Task 1: Parse\nRead it.\n- by line\n## Task 2: Print\nWrite it.", ["Task 1", "Task 2"]),
        ("# Plan\n## [x] 1. Parse\nRead it.\n## [ ] 2. Print", ["1. Parse", "2. Print"]),
        ("# Plan\n| Task | What |\n|--|--|\n| TASK-001 | Parse |\n| TASK-002 | Print |", ["TASK-001", "TASK-002"]),
        ("---\ntodos:\n- {id: a, content: Parse}\n- {content: Skip, status: cancelled}\n---\n# Plan\n- x", ["Parse"]),
        ("Feature: Loans\n\n  Scenario: a\n    Given b\n    Then c\n\n  Scenario: d\n    Then e", ["Scenario"] * 2),
        ("# Plan\n## Step 1: Parse\n- by line\n## Step 2: Print\n## Testing\n- [ ] Try", ["Step 1", "Step 2", "Try"]),
        ("# Plan\n## Step 1: Parse\nRead it.\n## Progress\n- [ ] Step 1: done?", ["Step 1: done?"]),
        ("# Plan\n## Problem identified\n1. It is slow\n## Solution\n1. Index it", ["Index it"]),
        ("# P\n- [ ] A\n```markdown\n```sh\nmake\n```\n```\n- [ ] B\n```\nb\n```\n- [ ] C", ["A", "B", "C"]),
        ("# Plan\n• One\n• Two", ["One", "Two"]),
        ("# S\n### A\nWHEN a\nTHEN show:\n- b\n\nExample output:\n```\nb\n```\n\nIF c\nTHEN d", ["WHEN a", "IF c"]),
        ("# Plan\nGiven the size of it, we wait.\n\n- If it is slow then cache it\n- Two", ["If it", "Two"]),
    ],
)
def test_each_task_scenario_or_numbered_requirement_is_one_criterion(plan, starts):
    found = texts(plan)
    assert len(found) == len(starts), found
    assert [text[: len(start)] for text, start in zip(found, starts, strict=True)] == starts


@pytest.mark.parametrize("plan", [KIRO_TASKS, OPENSPEC, AGENT_STEPS, "# P\n## 1. A\n- [ ] Look\n  - Check: the page"])
def test_an_example_in_another_tools_plan_is_never_run(plan):
    assert [check for _, check in Plan(plan, "plan.md").whole().criteria if check] == []


def test_a_criterion_keeps_its_details_and_the_notes_keep_the_rest():
    whole = Plan(SPEC_KIT_SPEC, "spec.md").whole()
    assert whole.criteria[3][0].endswith("for a year - also those that were renewed")
    assert "What happens when the book is lost?" in whole.notes
    assert "c1 to c2: User Story 1 - Borrow a book" in whole.notes


def test_only_listed_paths_are_a_scope():
    assert Plan(AGENT_STEPS, "plan.md").whole().scope == ["src/store.py", "src/app.py", "docs/loans.md"]
    prose = "# P\n## Scope\nIt touches `src/a.py` and e.g. the cache.\n\n- Sign-in\n- Faster pages\n\n## Steps\n- One"
    assert Plan(prose, "plan.md").whole().scope == []


def test_parts_follow_the_plans_groups_and_its_dependencies():
    assert split(SPEC_KIT_TASKS) == [
        ("Phase 1: Setup", 1, []),
        ("Phase 2: User Story 1 - Borrow (Priority: P1)", 2, [0]),
        ("Phase 3: User Story 2 - Return", 1, [0]),
        ("Phase 4: User Story 3 - Renew", 1, [1]),
        ("Phase 5: Polish", 1, [2, 3]),
    ]
    assert [part[1:] for part in split(KIRO_TASKS)] == [(1, []), (2, [0]), (1, [1])]
    assert split(AGENT_STEPS) == [("Task 1: Store", 2, []), ("Task 2: Manual", 1, [])]
    assert split(OPENSPEC) == [("Requirement: Listing", 2, []), ("Requirement: Fines", 1, [])]
    in_spanish = OPENSPEC.replace("Requirement:", "Requisito:").replace("Scenario:", "Escenario:")
    assert split(in_spanish) == [("Requisito: Listing", 2, []), ("Requisito: Fines", 1, [])]


def test_labelled_lines_need_no_blank_line_between_them():
    text = (
        "## Task 1: Cart\nFiles: `cart.py`\nTest: `test_cart.py`\nOwner: Ann\n- [ ] Sums\n\n"
        "## Task 2: Coupons\nFiles: `coupon.py`\nDependencies: None\n- [ ] Take off\n\n"
        "## Task 3: Tax\nEstimate: 2\nDepends on: Task 1\nFiles: tax.py\nSee: Task 2\n- [ ] Adds\n"
    )
    assert [(part.scope, part.needs) for part in Plan(text, "plan.md").split()] == [
        (["cart.py", "test_cart.py"], []),
        (["coupon.py"], []),
        (["tax.py"], [0]),
    ]


def test_a_scenario_of_thousands_of_steps_is_read_to_its_end():
    """Searching all the earlier steps at each one would take minutes."""
    assert len(Plan("Given a cart\n" + "When I add\n" * 15_000 + "Then it is full\n", "plan.md")) == 1


def test_what_is_about_the_whole_plan_is_judged_with_the_last_part():
    assert [part[1:] for part in split(SPEC_KIT_SPEC)] == [(2, []), (2, [0])]


@pytest.mark.parametrize(
    ("plan", "said"),
    [
        ("# P\n- [ ] One\n\n```sh\nmake\n\n## Two\n- [ ] Two", "line 4: this code block is never closed"),
        ("---\na: b\n---\n- [ ] One\n\n<!-- note\n\n- [ ] Two", "line 6: this comment is never closed"),
        ("- [ ] One\n```\nmake\n\n- [ ] Two\n```sh\nmake\n```", "line 2: this code block runs on into another"),
        ("# Shop\n" + "".join(f"## 1.{n} Chapter\n- A fact\n" for n in range(21)), "line 3: lists under 21 headings"),
        ("- [ ] One\n<<<<<<< HEAD\n- [ ] Two", "line 2: this is an unresolved merge conflict"),
        ("# P\n1. **Given** [initial state], **When** a, **Then** b", "line 2: [initial state] is a template's"),
        ("# Design\n## Components and Interfaces\n- A store", "line 2: this is a design"),
        ("## Task 1: A\nDepends on: Task 2\n## Task 2: B\nDepends on: Task 1", "go round in a circle"),
    ],
)
def test_what_cannot_be_understood_is_refused_with_the_line_and_the_cause(plan, said):
    with pytest.raises(AgentOpsError) as refusal:
        Plan(plan, "plan.md").split()
    assert said in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "criteria", "parts"),
    [
        ("agent-plan", 9, 3),
        ("kiro-requirements", 130, 20),
        ("kiro-tasks", 138, 30),
        ("openspec-spec", 25, 11),
        ("openspec-spec-older", 7, 6),
        ("openspec-tasks", 40, 9),
    ],
)
def test_real_plans_give_what_a_reader_counts(name, criteria, parts):
    text = data("plans", f"{name}.md").read_text()
    assert len(texts(text)) == criteria
    assert len(split(text)) == parts
    assert sum(count for _, count, _ in split(text)) == criteria
