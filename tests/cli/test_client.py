"""What counts as unreachable, and where the token may go."""

import base64
import json
import ssl
import subprocess
from urllib.parse import urlsplit

import pytest

from flaremo_cli.errors import CliError
from flaremo_cli.local.config import normalise_url
from flaremo_cli.remote.transport import remote
from tests.cli.support import NO_MEMORY, OFFLINE, OPENING, Relay, answering, failing, hang_up, never_answer, trickle
from tests.support.stack import free_port

OUTAGES = {
    "hangs up": hang_up,
    "never answers": never_answer,
    "trickles for ever": trickle,
    "stops halfway": answering(200, '{"text": "', **{"Content-Length": 500}),
    "is not HTTP": lambda request: request.wfile.write(b"SSH-2.0-OpenSSH\r\n"),
    "a proxy's page": answering(200, "<html>Sign in to the Wi-Fi</html>"),
    "a proxy's 401": answering(401, "<html>Authorization required</html>"),
    "another service's JSON": answering(200, '{"status": "ok"}'),
    "a 502": answering(502, "Bad gateway"),
    "our 503": failing(503, "unavailable"),
}
REMOTE = "http://memory.example.test"


@pytest.mark.parametrize("route", ["directly", "through a proxy"])
@pytest.mark.parametrize("outage", OUTAGES)
def test_an_outage_with_no_snapshot_exits_3_with_the_declaration(alone, mock, outage, route):
    mock.behaviour = OUTAGES[outage]
    proxied = {"FLAREMO_URL": REMOTE, "HTTP_PROXY": mock.url} if route == "through a proxy" else {}

    done = alone("lens", exits=3, FLAREMO_TIMEOUT=0.3, **proxied)

    assert done.stderr.startswith(NO_MEMORY)
    assert done.stdout == ""


def test_a_closed_port_is_unreachable_and_says_what_to_start(alone):
    assert "flaremo serve" in alone("lens", exits=3, FLAREMO_URL=f"localhost:{free_port()}").stderr


def test_a_bad_or_missing_token_exits_1_even_with_a_snapshot(flaremo, relay):
    flaremo("lens")

    failures = [flaremo("lens", exits=1, FLAREMO_PAT=token) for token in (None, "flaremo_pat_wrong", "two\nlines")]
    relay.behaviour = failing(401, "unauthenticated")
    failures += [flaremo(*command, exits=1) for command in (["lens"], ["recall", "x"], ["remember", "A fact"])]

    assert all("flaremo login" in done.stderr and OFFLINE not in done.stderr and not done.stdout for done in failures)
    assert not flaremo.queued()


def test_a_redirect_is_reported_and_not_followed(alone, mock):
    with Relay() as elsewhere:
        mock.behaviour = answering(307, "", Location=elsewhere.url)

        assert elsewhere.url in alone("lens", exits=3).stderr
        assert not elsewhere.requests


def test_the_token_is_not_printed_when_a_server_echoes_it(alone, mock):
    token = alone.settings["FLAREMO_PAT"]
    mock.behaviour = failing(400, "invalid", f"Bad header: Bearer {token}")

    done = alone("lens", "--json", exits=1)

    assert "Bad header" in done.stderr
    assert token not in done.stdout + done.stderr


def test_loopback_bypasses_proxies(flaremo, relay, mock):
    mock.behaviour = answering(502, "Bad gateway")
    proxies = dict.fromkeys(("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"), mock.url)

    for url in (relay.url, f"http://localhost:{relay.server_port}/"):
        assert flaremo("lens", FLAREMO_URL=url, **proxies).stdout.startswith(OPENING)
    assert not mock.requests


def test_a_remote_server_is_reached_through_the_proxy(flaremo, relay):
    proxy = relay.url.replace("//", "//me:a%40b@")

    assert flaremo("lens", FLAREMO_URL=REMOTE, HTTP_PROXY=proxy).stdout.startswith(OPENING)

    assert relay.requests[0].path.startswith(f"{REMOTE}/api/v1/lens")
    assert relay.requests[0].headers["Proxy-Authorization"] == f"Basic {base64.b64encode(b'me:a@b').decode()}"


def test_https_is_tunnelled_so_the_proxy_never_sees_the_token(alone, mock):
    alone("lens", exits=3, FLAREMO_URL="https://memory.example.test", HTTPS_PROXY=mock.url)

    [request] = mock.requests
    assert (request.command, request.path) == ("CONNECT", "memory.example.test:443")
    assert "Authorization" not in request.headers


def test_no_proxy_is_honoured(monkeypatch):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", ".example.test")

    assert remote._proxy_for(urlsplit(REMOTE)) is None
    assert remote._proxy_for(urlsplit("http://other.test")).port == 1


def test_https_needs_a_trusted_certificate(flaremo, live, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -addext"
    command = ["openssl", *options.split(), "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    with Relay(live.url, tls) as secure:
        assert "certificate" in flaremo("lens", exits=3, FLAREMO_URL=secure.url).stderr
        assert not secure.requests
        assert flaremo("lens", FLAREMO_URL=secure.url, SSL_CERT_FILE=certificate).stdout.startswith(OPENING)


def test_a_saved_token_is_never_sent_to_another_server(alone, mock):
    alone.home.mkdir(parents=True)
    (alone.home / "credentials").write_text(json.dumps({"url": "http://127.0.0.1:1", "pat": "theirs"}))

    assert "No token" in alone("lens", exits=1, FLAREMO_PAT=None).stderr
    assert not mock.requests


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("HTTPS://Memory.Example.test:443/flaremo/", "https://memory.example.test/flaremo"),
        ("memory.example.test", "https://memory.example.test"),
        (" localhost:8787 ", "http://localhost:8787"),
        ("[::1]:8787", "http://[::1]:8787"),
    ],
)
def test_an_address_has_one_spelling(typed, meant):
    assert normalise_url(typed) == meant


@pytest.mark.parametrize("typed", ["ftp://host", "http://", "http://host:port", "http://me:hidden@host", "http://[::1"])
def test_a_bad_address_is_refused_without_being_repeated(typed):
    with pytest.raises(CliError, match="FLAREMO_URL") as refusal:
        normalise_url(typed)
    assert "hidden" not in str(refusal.value)
