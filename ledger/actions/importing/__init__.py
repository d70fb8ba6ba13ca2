"""Imports a bundle of records, which `ledger.transfer` reads from a file. It starts at `bundles.run`."""
