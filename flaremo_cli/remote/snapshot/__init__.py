"""The offline copy of the facts in force, kept for each server, account and project."""
