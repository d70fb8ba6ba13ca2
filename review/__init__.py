"""The pages on which people read the ledger and adjudicate. The rules themselves are in `ledger`."""
