"""Putting FlareMo on a machine."""
