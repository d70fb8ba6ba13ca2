"""A chat endpoint on loopback, and short ways to say and read things."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ledger.dreaming import upkeep, worker
from ledger.dreaming.models import Run
from ledger.models import Fact
from tests.support.ledger import PROJECT

PITFALL = "The vendor SDK silently drops events larger than 32 KB, so big payloads never reach the dashboard."
RULE = "From now on, never push directly to the main branch."


def completion(content, tokens=100):
    text = content if isinstance(content, str) or content is None else json.dumps({"facts": content})
    return 200, {}, json.dumps({"choices": [{"message": {"content": text}}], "usage": {"total_tokens": tokens}})


def quoting_everything(asked):
    """A model that makes each turn a fact."""
    return completion([{"content": turn["text"], "quote": turn["text"]} for turn in asked["conversation"]])


class ChatServer(ThreadingHTTPServer):
    """`answer(asked)` gives (status, headers, body). `requests` holds the bodies received.

    Batches of questions about facts go to `answer_batch(request)` and `batches` instead.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = quoting_everything
        self.answer_batch = lambda request: completion('{"answers": []}')
        self.requests, self.batches = [], []
        self.settings = {"FLAREMO_LLM_URL": f"http://127.0.0.1:{self.server_port}/v1", "FLAREMO_LLM_MODEL": "mock"}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients that time out or get killed are part of the tests."""

    def close(self):
        self.shutdown()
        self.server_close()


def asked_in(request):
    return json.loads(request["messages"][-1]["content"])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "items" in asked_in(request):
            self.server.batches.append(request)
            status, headers, body = self.server.answer_batch(request)
        else:
            self.server.requests.append(request)
            status, headers, body = self.server.answer(asked_in(request))
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def send(account, *turns, **fields):
    """Post a conversation; each turn is (role, text). Returns its run."""
    body = {"project": PROJECT, "kind": "conversation", "turns": [{"role": r, "text": t} for r, t in turns], **fields}
    reply = account.post("/api/v1/sources", body)
    assert reply.status_code == 202, reply.content
    return Run.objects.get(pk=reply.json()["run"])


def dream():
    worker.work(60)
    upkeep.schedule_for_readers()
    upkeep.work(60)


def converse(account, *turns, **fields):
    run = send(account, *turns, ended=True, **fields)
    dream()
    run.refresh_from_db()
    return run


def texts(account, state="active"):
    return sorted(Fact.objects.filter(user=account.user, state=state).values_list("content", flat=True))


def claim(account, **body):
    """The next question for the account's machine, or None. The first claim makes it a reader."""
    reply = account.post("/api/v1/questions/claim", body)
    assert reply.status_code in (200, 204), reply.content
    return reply.json() if reply.status_code == 200 else None


def reply_to(account, question, text):
    text = text if isinstance(text, str) else json.dumps(text)
    return account.post(f"/api/v1/questions/{question['id']}/answer", {"text": text})


def answer_batches(account, answer):
    """Answer every waiting batch. `answer(item)` gives the fields of one item's answer. Returns the items asked."""
    asked = []
    while question := claim(account):
        items = json.loads(question["message"])["items"]
        reply_to(account, question, {"answers": [{"number": item["number"], **answer(item)} for item in items]})
        asked += items
        dream()
    return asked
