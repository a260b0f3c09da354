from agentops.mcp.server import server

server.run()
