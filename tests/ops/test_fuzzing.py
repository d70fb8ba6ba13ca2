import re
import subprocess
import sys
from pathlib import Path

from tests.support.ledger import Account
from tests.support.stack import clean_environment


def test_schemathesis_finds_no_server_error_and_no_reply_that_breaks_the_schema(breakable, tmp_path):
    account = Account()
    account.locks("We use Postgres", "db.engine", project="")
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{breakable.url}/api/schema", "--no-color"),
        *("--seed=7", "--max-examples=12", "--mode=all", "--phases=fuzzing", "--no-shrink"),
        *("--suppress-health-check=all", "--generation-database=none", "--request-timeout=60"),
        "--checks=not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance",
        f"--header=Authorization: Bearer {account.token}",
    ]

    done = subprocess.run(
        command, cwd=tmp_path, env=clean_environment(NO_PROXY="127.0.0.1"), capture_output=True, text=True
    )

    assert done.returncode == 0, done.stdout + done.stderr
    operations = sum(map(len, breakable.get("/api/schema").json["paths"].values()))
    assert re.search(rf"Tested: {operations}\b", done.stdout), done.stdout
