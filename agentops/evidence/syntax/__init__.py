"""What source files say: which edits are inert, how to break a changed function, and which tests a file declares.

Every function is pure. Contents are bytes, and None stands for a file that does not exist.
"""

from agentops.evidence.syntax.declarations import declared_tests, shared_code_change, with_tests_from, without_imports
from agentops.evidence.syntax.edits import (
    constants,
    fingerprint,
    is_inert,
    names_in_changed_functions,
    only_versions_differ,
    targets,
)
from agentops.evidence.syntax.facts import Constant, DeclaredTest, Probe, Target
from agentops.evidence.syntax.languages import is_code
from agentops.evidence.syntax.moves import Moves

__all__ = [
    "Constant",
    "DeclaredTest",
    "Moves",
    "Probe",
    "Target",
    "constants",
    "declared_tests",
    "fingerprint",
    "is_code",
    "is_inert",
    "names_in_changed_functions",
    "only_versions_differ",
    "shared_code_change",
    "targets",
    "with_tests_from",
    "without_imports",
]
