"""The exit-code contract. `main` prints a `CliError` and exits with its code."""

EXIT_OK = 0
EXIT_ERROR = 1
EXIT_BROKEN = 2  # `check` found a broken rule, or `sync --check` found the files out of date.
EXIT_UNREACHABLE = 3


class CliError(Exception):
    """Something the user has to mend. `code` names it in `--json` output."""

    exit_code = EXIT_ERROR

    def __init__(self, message: str, code: str = "invalid") -> None:
        super().__init__(message)
        self.code = code


class Refused(CliError):
    """Our server understood the request and said no."""

    def __init__(self, message: str, code: str, status: int) -> None:
        super().__init__(message, code)
        self.status = status


class AuthError(CliError):
    """The token is missing, malformed, expired or revoked. Never a reason to use the snapshot."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "unauthenticated")


class Unreachable(CliError):
    """No connection, a time-out, a 5xx, a 429, or a reply that isn't ours."""

    exit_code = EXIT_UNREACHABLE

    def __init__(self, message: str, code: str = "unreachable") -> None:
        super().__init__(message, code)


class TimedOut(Unreachable):
    """The server may be up, and only this request slow."""


class LeftAlone(Exception):
    """A file of the user's can't be read or changed safely. The message says why."""
