"""The repository that a command runs in."""
