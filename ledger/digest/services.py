"""Posts a digest in the form that each chat service takes."""

import base64
import hmac
import html
import time
from typing import Any

import httpx2

from flaremo_common.credentials import mask_credentials
from flaremo_common.text import visible
from ledger.digest.message import Digest
from ledger.models import Webhook
from ledger.runtime.environment import LOOPBACK

TIMEOUT_SECONDS = 10
_Service = Webhook.Service
# These three refuse a message with status 200, and a code and its meaning under these names.
_VERDICTS: dict[str, tuple[str, str]] = {
    _Service.FEISHU: ("code", "msg"),
    _Service.DINGTALK: ("errcode", "errmsg"),
    _Service.WECOM: ("errcode", "errmsg"),
}


def post(hook: Webhook, digest: Digest) -> str:
    """What went wrong, or nothing. It never holds the address, which is a secret. No redirect is followed."""
    try:
        address, body = _address(hook), _body(hook, digest)
        reply = httpx2.post(address, json=body, timeout=TIMEOUT_SECONDS, trust_env=address.host not in LOOPBACK)
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        return type(error).__name__
    if not reply.is_success:
        # Slack names the cause in one word. Another body may be a page that quotes the address.
        return f"HTTP {reply.status_code} {reply.text[:40] if reply.text.isidentifier() else ''}".strip()
    if hook.service not in _VERDICTS:
        return ""
    try:
        code, meaning = (reply.json()[name] for name in _VERDICTS[hook.service])
    except (ValueError, LookupError, TypeError):
        return f"HTTP {reply.status_code}, not from {hook.get_service_display()}"
    return "" if code == 0 else mask_credentials(visible(f"{code} {meaning}"[:400]))[:120]


def _address(hook: Webhook) -> httpx2.URL:
    address = httpx2.URL(hook.url)
    if hook.service != _Service.DINGTALK or not hook.secret:
        return address
    now = time.time_ns() // 1_000_000
    return address.copy_merge_params({"timestamp": now, "sign": _signature(hook.secret, f"{now}\n{hook.secret}")})


def _body(hook: Webhook, digest: Digest) -> dict[str, Any]:
    if hook.service == _Service.SLACK:
        return {"text": html.escape(digest.text, quote=False), "mrkdwn": False, "unfurl_links": False}
    if hook.service == _Service.FEISHU:
        now = int(time.time())
        # Unlike 钉钉, it signs an empty message, with the time and the secret as the key.
        signed = {"timestamp": str(now), "sign": _signature(f"{now}\n{hook.secret}", "")} if hook.secret else {}
        return {"msg_type": "text", "content": {"text": digest.text}, **signed}
    if hook.service == _Service.JSON:
        counts = {"waiting": digest.waiting, "new": digest.new}
        return {"text": digest.text, "project": digest.project, "proposals": digest.lines, "url": digest.link, **counts}
    return {"msgtype": "text", "text": {"content": digest.text}}


def _signature(key: str, message: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()
