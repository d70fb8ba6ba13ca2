"""The routes that agents call. They turn requests into calls of `ledger.actions` and the reads, and hold no rules."""
