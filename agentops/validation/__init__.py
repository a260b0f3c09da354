"""Intents, and the facts that a verdict is decided on: the candidate, its checks and its judges."""
