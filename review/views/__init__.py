"""One module for each area. A view lets `LedgerError` rise: the middleware turns it into an explanation."""
