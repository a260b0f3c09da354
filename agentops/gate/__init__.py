"""Is each changed path covered between a trusted start and the end?

`entries` and `push` turn a commit, a range or a push into a `Question`, and `decide.answer` answers it.
"""
