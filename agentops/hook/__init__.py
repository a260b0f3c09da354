"""What hooks run: `python -I -m agentops.hook HOOK` for git, and `agent EVENT` for agents. Neither loads click."""
