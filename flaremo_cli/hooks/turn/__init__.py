"""The end of a turn: what this conversation changed in the work tree, and what the rules ask of that."""
