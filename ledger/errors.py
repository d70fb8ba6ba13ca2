"""The ledger's exceptions. Each message is fit to show, and never quotes a credential."""


class LedgerError(Exception):
    code = "invalid"
    status = 400

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code


class Invalid(LedgerError):
    pass


class Forbidden(LedgerError):
    code = "forbidden"
    status = 403


class NotFound(LedgerError):
    code = "not_found"
    status = 404


class Stale(LedgerError):
    """The ledger changed after the person last saw it."""

    code = "stale"
    status = 409


class KeyTaken(LedgerError):
    code = "key_taken"
    status = 409


class Undecided(LedgerError):
    """The action needs a choice that has no default. It is to be tried again with the answer."""

    status = 409


class GuardsUndecided(Undecided):
    code = "guards_undecided"


class ClashUndecided(Undecided):
    code = "clash_undecided"


class Refused(LedgerError):
    """A well-formed write that the decision table turns down. Its code is the reason."""

    status = 422
