"""Guards on this machine: keeping them, choosing those that hold where a call acts, and saying when they can't act."""
