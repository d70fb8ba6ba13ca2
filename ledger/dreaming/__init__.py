"""Dreaming: learning from conversations, checkpoints and documents in the background, and tidying up after."""
