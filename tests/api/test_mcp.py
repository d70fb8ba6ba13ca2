import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from django.test import Client as Browser
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from ledger.actions import accounts
from ledger.models import Episode, Fact
from tests.support.ledger import Account, fake_token

PATH = "/srv/code/demo"
META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
STATELESS = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/list"}


def rpc(account, method, params=None, **headers):
    return account.post("/memory/mcp", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}, **headers)


def tool(account, name, **arguments):
    """As the original's command line calls: no handshake, and only `structuredContent` is read."""
    response = rpc(account, "tools/call", {"name": f"memory_{name}", "arguments": arguments})
    assert response.status_code == 200
    return response.json()["result"]["structuredContent"]


def remember(account, content, **arguments):
    return tool(account, "remember", content=content, **{"scope_type": "project", "scope_key": PATH, **arguments})


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_the_official_client_works_in_both_eras(live, mode, version):
    account = Account()
    account.locks("We use PostgreSQL", "db", project=PATH)
    headers = {"Authorization": f"Bearer {account.token}"}

    async def converse():
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{live.url}/memory/mcp", http_client=http), mode=mode) as client,
        ):
            assert client.protocol_version == version
            assert len((await client.list_tools()).tools) == 7
            held = await client.call_tool(
                "memory_remember", {"content": "We use MySQL", "fact_key": "db", "scope_key": PATH}
            )
            assert "已作为提案递交至审核箱" in held.content[0].text
            block = await client.call_tool("memory_compile", {"agent": "sdk", "project_key": PATH})
            assert "📌 [db] We use PostgreSQL" in block.content[0].text
            assert "MySQL" not in block.content[0].text
            assert (await client.call_tool("memory_recall", {"limit": "many"})).is_error

    # On a thread, because Playwright may be holding an event loop on this one.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, converse()).result()


def test_replies_have_the_fields_that_the_originals_command_line_reads(account):
    account.locks("生产库是 PostgreSQL", "db", project=PATH)
    saved = remember(
        account, "部署用固定的配置文件", fact_key="deploy.config", tags=["deploy"], type="semantic", kind="fact"
    )
    assert (saved["duplicate"], saved["memory"]["verification"]) == (False, "observed")
    assert remember(account, "部署用固定的配置文件")["duplicate"]
    for _ in range(2):
        held = remember(account, "生产库换了", fact_key="db", idempotency_key="seed:" + "x" * 200)
        assert (held["duplicate"], held["memory"]["verification"]) == (False, "inferred")

    block = tool(account, "compile", agent="cli", project_key=PATH, max_chars=6000)
    assert block["character_count"] == len(block["system_prompt_payload"])
    assert block["estimated_tokens"]
    assert (block["has_overflow"], block["pinned_overflow"], block["truncated_items"]) == (False, False, [])
    items = tool(account, "bootstrap", agent="cli", project_key=PATH, max_items=50)["items"]
    assert [item["verification"] for item in items] == ["locked", "observed"]
    [hit] = tool(account, "recall", query="配置文件", project_key=PATH, from_scope="FlareMo", limit=8)["result"]
    assert (hit["id"], hit["match_paths"], hit["fact_key"]) == (saved["memory"]["id"], ["keyword"], "deploy.config")
    assert tool(account, "recall", query="配置文件", project_key=PATH, as_of="2020-09-01") == {"result": []}
    assert "as_of" in tool(account, "recall", query="x", as_of=True, limit=None)["error"]["message"]


def test_a_global_write_ignores_the_path_that_comes_with_it(account):
    assert remember(account, "回复要简短的那种", scope_type="global")["memory"]["scope_key"] is None


def test_a_checkpoint_that_repeats_its_summary_is_stored_once_and_can_be_recalled(account):
    where = {"agent": "cli", "project_key": PATH, "scope_type": "project", "scope_key": PATH}
    done = tool(account, "checkpoint", **where, summary="只有摘要", items=[{"content": "只有摘要", "importance": 50}])
    assert done["items"] == [done["episode"]["id"]]
    assert Episode.objects.count() == 1
    assert not Fact.objects.exists()
    assert tool(account, "recall", query="摘要", project_key=PATH)["result"][0]["type"] == "episodic"


def test_no_argument_lifts_an_agents_fact_or_drops_a_rule(account):
    rule = account.locks("We use PostgreSQL", "db", project=PATH)
    assert "error" in remember(account, "The cache is Redis", verification="locked")
    mine = remember(account, "The cache is Redis", tier="core", importance=100)["memory"]
    assert mine["tier"] == "normal"
    block = tool(account, "compile", project_key=PATH, exclude_ids=[str(rule.pk), mine["id"]])
    assert [item["content"] for item in block["included_items"]] == [rule.content]

    assert "error" in tool(account, "link", memory_id=str(rule.pk), related_memory_id=mine["id"])
    tool(account, "link", memory_id=mine["id"], related_memory_id=str(rule.pk), relation_type="supersedes")
    assert tool(account, "forget", memory_id=f"memories/{rule.pk}")["outcome"] == "proposed"
    assert rule.content in account.lens(PATH)


def test_link_and_forget_act_on_an_agents_facts(account):
    old, new = (remember(account, text)["memory"]["id"] for text in ("The cache is Redis", "Sessions live in files"))
    linked = tool(
        account, "link", memory_id=new, related_memory_id=old, relation_type="supersedes", resource_ref="adr-7"
    )
    assert linked["relations"][0]["type"] == "supersedes"
    assert linked["resource_links"][0]["resource_ref"] == "adr-7"
    assert tool(account, "forget", memory_id=new, reason="incorrect")["status"] == "archived"
    assert not Fact.objects.filter(state="active").exists()


def test_superseded_facts_and_kinds_are_recalled_on_request(account):
    remember(account, "The cache is Redis", fact_key="cache")
    remember(account, "The cache is Valkey", fact_key="cache", kind="decision")
    both = tool(account, "recall", query="cache", project_key=PATH, include_superseded=True)["result"]
    assert [hit["status"] for hit in both] == ["active", "superseded"]
    assert tool(account, "recall", query="cache", project_key=PATH, kinds=["lesson"])["result"] == []


def test_a_credential_is_refused_without_being_echoed(account):
    secret = fake_token()
    assert secret not in str(remember(account, "It works", kind=secret)["error"])
    reply = remember(account, "It works", source_ref=secret)
    assert reply["error"]["code"] == "credential"
    assert secret not in str(reply)


def test_a_read_only_token_reads_but_does_not_write(account):
    account.token = accounts.issue_token(account.person, "reader", read_only=True)[1]
    assert "system_prompt_payload" in tool(account, "compile")
    assert remember(account, "The cache is Redis")["error"]["code"] == "forbidden"


def test_the_transport_follows_the_rules_that_both_eras_share(account):
    assert Browser().post("/memory/mcp", {}, "application/json").status_code == 401
    assert account.api.get("/memory/mcp").status_code == account.api.delete("/memory/mcp").status_code == 405
    assert rpc(account, "ping", Origin="https://elsewhere.example").status_code == 403
    assert rpc(account, "ping", Origin="http://localhost:3000").json()["result"] == {}
    notified = account.post("/memory/mcp", {"jsonrpc": "2.0", "method": "notifications/initialized"})
    assert (notified.status_code, notified.content) == (202, b"")
    assert rpc(account, "tools/call", {"name": "memory_lock"}).json()["error"]["code"] == -32602
    assert account.post("/memory/mcp", "{").json()["error"]["code"] == -32700


def test_the_handshake_era_negotiates_and_takes_batches_only_where_they_exist(account):
    def agreed(version):
        return rpc(account, "initialize", {"protocolVersion": version}).json()["result"]["protocolVersion"]

    assert (agreed("2025-03-26"), agreed("1999-01-01")) == ("2025-03-26", "2025-11-25")
    assert rpc(account, "ping", **{"MCP-Protocol-Version": "1999-01-01"}).status_code == 400
    batch = [{"jsonrpc": "2.0", "id": n, "method": "ping"} for n in (1, 2)]
    assert [reply["id"] for reply in account.post("/memory/mcp", batch).json()] == [1, 2]
    assert account.post("/memory/mcp", batch, **{"MCP-Protocol-Version": "2025-06-18"}).status_code == 400


@pytest.mark.parametrize(
    ("method", "meta", "headers", "expected"),
    [
        ("tools/list", META, {"Mcp-Method": "ping"}, (400, -32020)),
        ("tools/list", dict(list(META.items())[:1]), {}, (400, -32602)),
        ("ping", META, {"Mcp-Method": "ping"}, (404, -32601)),
        ("tools/list", META | {next(iter(META)): "2030-01-01"}, {"MCP-Protocol-Version": "2030-01-01"}, (400, -32022)),
    ],
)
def test_the_stateless_era_checks_its_envelope(account, method, meta, headers, expected):
    response = rpc(account, method, {"_meta": meta}, **STATELESS | headers)
    assert (response.status_code, response.json()["error"]["code"]) == expected


@pytest.mark.parametrize(
    ("path", "client"),
    [("", "claude-code/2.1.358 (sdk-cli)"), ("", "codex-mcp-client/0.177.3"), ("?reply=text", "another-agent")],
)
def test_a_client_that_would_drop_the_text_for_the_data_gets_only_the_text(account, path, client):
    account.locks("We use PostgreSQL", project=PATH)
    call = {"name": "memory_compile", "arguments": {"agent": "a", "project_key": PATH}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    result = account.post(f"/memory/mcp{path}", message, **{"User-Agent": client}).json()["result"]
    assert "structuredContent" not in result
    assert "📌 We use PostgreSQL" in result["content"][0]["text"]


def test_values_sent_as_json_inside_a_string_are_unwrapped(account):
    assert remember(account, "The cache is Redis", tags='["cache"]')["memory"]["tags"] == ["cache"]
    items = '[{"content": "[1, 2] is the retry schedule", "tags": "[\\"retry\\"]"}]'
    tool(account, "checkpoint", summary="Tuned retries", items=items, agent="a", project_key=PATH)
    [found] = tool(account, "recall", query="retry schedule", project_key=PATH, limit="1")["result"]
    assert (found["content"], found["tags"]) == ("[1, 2] is the retry schedule", ["retry"])
    assert "tags must be of type array" in remember(account, "It is fast", tags="[cache")["error"]["message"]


def test_a_second_error_for_one_statement_is_said_not_to_be_stored(account):
    fact = {"content": "Parallel tests share one database", "scope_type": "project", "scope_key": PATH}
    tool(account, "remember", **fact, error_text="database is locked")

    call = {"name": "memory_remember", "arguments": fact | {"error_text": "too many connections for role test"}}

    assert "error text was not stored" in rpc(account, "tools/call", call).json()["result"]["content"][0]["text"]
