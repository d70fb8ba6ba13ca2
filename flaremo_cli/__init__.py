"""The `flaremo` command. Standard library only, and imports are lazy: agents start it on every turn."""
