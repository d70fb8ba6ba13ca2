"""Every write. Each action is one transaction, with an explicit actor and its audit events.

`agent` holds all that a token can reach. `person`, `verdicts`, `erasure`, `undo`, `projects` and `teams` need a Person.
"""
