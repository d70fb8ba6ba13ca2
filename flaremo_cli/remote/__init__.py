"""Talking to the server, and what stands in for it while it is away."""
