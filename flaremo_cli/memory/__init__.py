"""Reading and writing memory, as commands and hooks share it."""
