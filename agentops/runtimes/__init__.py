"""The agent programs that AgentOps runs inside of."""
