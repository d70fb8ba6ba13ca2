import pytest

from tests.dreaming.support import ChatServer


@pytest.fixture
def chat(monkeypatch):
    server = ChatServer()
    for name, value in server.settings.items():
        monkeypatch.setenv(name, value)
    yield server
    server.close()
