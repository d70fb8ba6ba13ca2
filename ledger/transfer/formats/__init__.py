"""Readers of the files that a person can import. None of them touches the database."""
