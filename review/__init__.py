"""The pages on which people read the ledger and adjudicate. They only translate to and from `ledger`."""
