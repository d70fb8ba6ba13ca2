"""This machine's settings and files."""
