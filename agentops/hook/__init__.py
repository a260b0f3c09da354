"""What hooks run: `python -I -m agentops.hook HOOK`. It loads neither click nor, usually, pygit2."""
