"""A person at the web pages, without a browser: cookies, CSRF and plain forms."""

import http.client
import secrets
import ssl
from contextlib import closing
from dataclasses import dataclass
from http.cookies import SimpleCookie
from urllib.parse import urlencode, urlsplit


@dataclass
class Page:
    status: int
    headers: http.client.HTTPMessage
    text: str


class Visitor:
    def __init__(self, url: str, tls: ssl.SSLContext | None = None, **headers: str) -> None:
        self.address = urlsplit(url).netloc
        self.tls = tls
        self.headers = {"Origin": url, **headers}
        self.cookies = SimpleCookie()

    def log_in(self, username: str, password: str) -> Page:
        self.send("GET", "/login")
        return self.submit("/login", username=username, password=password)

    def submit(self, path: str, **fields: str) -> Page:
        return self.send("POST", path, urlencode(fields).encode(), "application/x-www-form-urlencoded")

    def upload(self, path: str, data: bytes) -> Page:
        boundary = secrets.token_hex()
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="ledger.jsonl"\r\n\r\n'
        body = head.encode() + data + f"\r\n--{boundary}--\r\n".encode()
        return self.send("POST", path, body, f"multipart/form-data; boundary={boundary}")

    def send(self, method: str, path: str, body: bytes | None = None, kind: str = "application/json") -> Page:
        headers = {"Cookie": "; ".join(f"{name}={morsel.coded_value}" for name, morsel in self.cookies.items())}
        if csrf := self.cookies.get("flaremo_csrf"):
            headers["X-CSRFToken"] = csrf.value
        with closing(self._connect()) as connection:
            connection.request(method, path, body, {"Content-Type": kind, **headers, **self.headers})
            response = connection.getresponse()
            for cookie in response.headers.get_all("Set-Cookie", []):
                self.cookies.load(cookie)
            return Page(response.status, response.headers, response.read().decode())

    def _connect(self) -> http.client.HTTPConnection:
        if self.tls:
            return http.client.HTTPSConnection(self.address, timeout=60, context=self.tls)
        return http.client.HTTPConnection(self.address, timeout=60)
