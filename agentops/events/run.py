"""The steps of hands-free runs, and what goals measured."""

TYPES = ()
