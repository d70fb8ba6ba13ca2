"""What the command line and the server share. Standard library only."""

__version__ = "0.2.0"
