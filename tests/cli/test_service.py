"""`flaremo service install`, against a stand-in for launchd."""

import plistlib
import sys

import pytest

from flaremo_cli.main import main

# Like launchd, it still has the job for a while after `bootout`, and won't start it again until it is gone.
LAUNCHCTL = """#!/bin/sh
job="$HOME/job"
case "$1" in
  bootstrap) [ ! -e "$job" ] && echo running > "$job" ;;
  bootout) echo stopping > "$job" ;;
  print) [ -e "$job" ] && read -r state < "$job" && { [ "$state" = running ] || /bin/rm "$job"; } ;;
esac
"""


@pytest.fixture
def mac(tmp_path, monkeypatch):
    (tmp_path / "launchctl").write_text(LAUNCHCTL)
    (tmp_path / "launchctl").chmod(0o755)
    for name in ("HOME", "PATH", "FLAREMO_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_service_keeps_the_proxy_and_certificates(mac, monkeypatch):
    proxies = {"HTTPS_PROXY": "http://127.0.0.1:3128", "no_proxy": "localhost"}
    for name, value in (proxies | {"SSL_CERT_FILE": "company.pem"}).items():
        monkeypatch.setenv(name, value)

    assert main(["service", "install"]) == 0

    job = plistlib.loads((mac / "Library/LaunchAgents/app.flaremo.server.plist").read_bytes())
    assert job["EnvironmentVariables"].items() >= (proxies | {"SSL_CERT_FILE": str(mac / "company.pem")}).items()


def test_installing_again_waits_for_the_old_server_to_stop(mac):
    assert [main(["service", "install"]) for _ in range(2)] == [0, 0]
    assert (mac / "job").read_text() == "running\n"
