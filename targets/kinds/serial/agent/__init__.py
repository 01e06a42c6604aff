"""A board with no OS, which runs the agent in c/. docs/agent-protocol.md has the protocol."""
