"""Turns text into candidate facts. Nothing in this package needs Django or a database."""
