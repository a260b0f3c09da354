"""A git-native record of what coding agents were asked to do, who judged it and what was learned."""

__version__ = "0.2.1"
