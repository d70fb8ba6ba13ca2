"""These values are in users' databases. A change to any of them needs a migration, not new numbers here."""

import hashlib

import pytest

from flaremo_common.text import fingerprint, normalise_key
from ledger.search import keywords

TEXTS = [
    ("Sessions are cached in Redis.", "4b205a60b6f379f6", "51816ea44a826d46"),
    ("  sessions ARE cached in  Redis ", "4b205a60b6f379f6", "5c10724b138a3fb2"),
    ("会话缓存在 Redis 里，３０ 分钟过期。", "08678ed4ae932711", "bd536d9959f5c4b3"),
    ("資料庫連線池 is shared by getUserById and gen-api", "c219a81b74d4f076", "8eeef0bc323ea285"),
    ("Pass -v, not -V, to src/tools/run_all.py (C++ 17)", "f3022fe344601148", "d05b20d8fd60c159"),
    ("セッションは 캐시 𠮷 it’s 100%", "83b7c0964a5f0d32", "e4c26cbcfc8cae3f"),
]
KEYS = [
    ("DB.Primary-Engine", "db.primary_engine", 919712408914),
    ("deploy window", "deploy_window", 86147385711),
    ("ｄｂ．ｐｏｏｌ", "db.pool", 594581146299),
    ("部署.窗口", "部署.窗口", 978520288520),
    ("a__b--c", "a_b_c", 1076122343568),
]


@pytest.mark.parametrize(("text", "stored_fingerprint", "stored_terms"), TEXTS)
def test_a_text_keeps_its_fingerprint_and_term_hashes(text, stored_fingerprint, stored_terms):
    assert fingerprint(text).startswith(stored_fingerprint)
    assert hashlib.sha256(keywords.pack(text)).hexdigest().startswith(stored_terms)


@pytest.mark.parametrize(("key", "normalised_key", "key_hash"), KEYS)
def test_a_key_keeps_its_normalised_form(key, normalised_key, key_hash):
    assert normalise_key(key) == normalised_key
    assert keywords.key_hash(normalised_key) >> keywords.ROW_BITS == key_hash
