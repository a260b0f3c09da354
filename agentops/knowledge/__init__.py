"""Learnings: recording them, bringing them back when they matter, and proposing new ones.

Entry points: `learn.learn`, `search.search`, `inject.inject`, `inject.for_file`, `forge.forge`, `pool.propose`,
`retro.retro` and `health.health`. Nothing is imported here, since a hook pays for every module.
"""
