"""What the command line and the server share. Standard library only."""

__version__ = "0.3.0"
