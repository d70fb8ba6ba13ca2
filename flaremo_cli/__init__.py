"""The `flaremo` command. Standard library only, and imports are lazy: agents start it on every turn."""

__version__ = "0.1.0"
