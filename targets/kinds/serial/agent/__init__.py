"""A board with no OS, which runs the agent in c/. See docs/internals/agent-protocol.md."""
