"""Gets the database ready for `serve`, and prints the secret of the owner's set-up link, if there is no account yet.

It is a process of its own, since the one that supervises would otherwise hold all of Django for as long as it runs.
"""

import sys

import django

from flaremo_site.manage import prepare_database, run_reporting_errors


def main() -> int:
    django.setup()
    from flaremo_site import restore
    from ledger.actions.accounts import setup_secret

    restore.finish_interrupted()
    prepare_database()
    print(setup_secret() or "")
    return 0


if __name__ == "__main__":
    sys.exit(run_reporting_errors(main))
