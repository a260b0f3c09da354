"""Looking back: who asked for a change, who judged it and what came of it."""
