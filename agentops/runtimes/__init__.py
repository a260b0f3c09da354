"""The agent programs that AgentOps runs inside of, and starts."""
