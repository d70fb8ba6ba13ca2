import base64
import json
import os
import secrets

import pytest

from flaremo_common.textfile import NotText, decode_text
from ledger.claims import Citation
from ledger.language.encodings import encoding_of
from tests.cli.support import git, repository

SOURCE = """import os

# 会话超时之后需要重新登录，时间单位是分钟，由网关统一校验并负责续期
SESSION_TIMEOUT = 30

print("done")
"""
CITED = "".join(SOURCE.splitlines(keepends=True)[2:4])


@pytest.fixture
def source(flaremo):
    path = repository(flaremo.work) / "src" / "auth.py"
    path.parent.mkdir()
    path.write_text(SOURCE, encoding="utf-8")
    return path


def cite(flaremo, reference, **options):
    return flaremo.json("remember", "Sessions last 30 minutes", "--evidence", reference, **options)["fact"]["evidence"][
        -1
    ]


def verdict(flaremo):
    [found] = [name for name, pieces in flaremo.json("verify").items() if pieces]
    return found


@pytest.mark.parametrize("reference", ["auth.py:3-4", "src/auth.py#L3-L4", "src\\auth.py:3-4"])
def test_the_lines_and_the_commit_are_stored_under_the_path_from_the_top(flaremo, source, reference):
    piece = cite(flaremo, reference, cwd=source.parent)

    assert (piece["ref"], piece["excerpt"]) == ("src/auth.py:3-4", CITED.rstrip())
    assert piece["commit"] == git(flaremo.work, "rev-parse", "HEAD")


def test_a_url_is_stored_and_not_fetched(flaremo, mock):
    assert cite(flaremo, f"{mock.url}/adr/7")["kind"] == "url"
    assert not mock.requests


def test_a_long_file_is_cut_at_a_line_and_still_verifies(flaremo, source):
    source.write_text("".join(f"line_{number:04} = 1\n" for number in range(1000)))

    assert cite(flaremo, "src/auth.py")["ref"] == "src/auth.py:1-285"
    assert verdict(flaremo) == "intact"


@pytest.mark.parametrize(
    ("reference", "complaint"),
    [
        ("missing.py", "no such file"),
        ("a.py:9", "lines 1 to 2"),
        ("a.py:2-1", "lines 1 to 2"),
        ("../outside.txt", "outside the work tree"),
        ("link.txt", "outside the work tree"),
        ("image.png", "binary"),
        ("pipe", "not a regular file"),
    ],
)
def test_evidence_that_cannot_be_cited_stops_the_write(alone, mock, reference, complaint):
    (alone.work / "a.py").write_text("x = 1\ny = 2\n")
    (alone.work.parent / "outside.txt").write_text("private")
    (alone.work / "link.txt").symlink_to("../outside.txt")
    (alone.work / "image.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    os.mkfifo(alone.work / "pipe")

    assert complaint in alone("remember", "A fact", "--evidence", reference, exits=1).stderr
    assert not mock.requests


def test_changed_evidence_is_marked_in_recall_stays_in_force_and_clears_when_it_returns(flaremo, owner, source):
    cite(flaremo, "src/auth.py:3-4")
    source.write_text(SOURCE.replace("= 30", "= 300"), encoding="utf-8")

    assert "src/auth.py:3-4: ⚠️ changed" in flaremo("verify").stdout
    assert "evidence has changed" in flaremo("recall", "sessions").stdout
    assert "Sessions last 30 minutes" in owner.lens()

    source.write_text(SOURCE, encoding="utf-8")
    assert flaremo("verify", "--quiet").stdout == ""
    assert "evidence has changed" not in flaremo("recall", "sessions").stdout


def test_moving_reformatting_and_re_encoding_are_not_changes(flaremo, source):
    cite(flaremo, "src/auth.py:3-4")

    source.write_bytes(("# new\n" * 9 + SOURCE).replace("\n", "\r\n\r\n    ").encode("gbk"))
    assert verdict(flaremo) == "intact"
    source.rename(flaremo.work / "sessions.py")
    assert verdict(flaremo) == "moved"
    (flaremo.work / ".gitignore").write_text("sessions.py\n")
    assert verdict(flaremo) == "changed"


def test_verify_reads_nothing_outside_the_work_tree(flaremo, owner, source, tmp_path):
    (tmp_path / "outside.txt").write_text(CITED, encoding="utf-8")
    (flaremo.work / "link.txt").symlink_to(tmp_path / "outside.txt")
    source.unlink()
    references = ["../outside.txt:1", f"{tmp_path}/outside.txt", "link.txt", ".git/config", "src/auth.py:3-4"]
    owner.remembers("Sessions last 30 minutes", evidence=tuple(Citation("file", ref, CITED) for ref in references))

    report = flaremo.json("verify")

    assert sorted(piece["ref"] for piece in report["skipped"]) == sorted(references[:4])
    assert [piece["ref"] for piece in report["changed"]] == references[4:]


@pytest.mark.parametrize(
    ("text", "encodings"),
    [
        (SOURCE, "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 gbk gb18030"),
        ("port = 80  # 端口\n", "gbk big5"),
        ("資料庫遷移之前要先備份。\n", "big5 gbk"),
        ("設定ファイルを読み込む\n", "shift_jis"),
        ("배포 전에 테스트를 실행한다\n", "euc-kr"),
        ("Перед выкладкой запускайте тесты\n", "cp1251"),
        ("Příliš žluťoučký kůň\n", "cp1250"),
        ("테스트 필수\n", "euc-kr"),
        ("timeout = 30\n" * 500 + "# 端口\n", "gbk"),
        ("The naïve résumé parser – “slow” – costs €5.\nGröße\n", "cp1252"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(text, encodings):
    for encoding in encodings.split():
        for line_end in ("\n", "\r\n", "\r"):
            assert decode_text(text.replace("\n", line_end).encode(encoding), encoding_of) == text, encoding


def test_a_stray_byte_does_not_turn_utf8_into_another_encoding():
    assert decode_text(SOURCE.encode() + b"\xe4", encoding_of) == SOURCE + "\ufffd"
    assert decode_text(b"\xff\n" + SOURCE.encode(), encoding_of) == "\ufffd\n" + SOURCE


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_a_file_in_another_encoding_can_be_cited(flaremo, source, encoding):
    source.write_bytes(SOURCE.encode(encoding))

    assert cite(flaremo, "src/auth.py:3-4")["excerpt"] == CITED.rstrip()


def test_only_lines_of_unknown_text_are_sent_to_be_named_and_without_credentials(alone, mock):
    token = "ghp_" + secrets.token_hex(18)
    (alone.work / "a.py").write_bytes(f"x = 1\n# 令牌 {token}\n".encode("gbk"))

    assert "Save it as UTF-8" in alone("remember", "A fact", "--evidence", "a.py:1", exits=1).stderr
    [request] = mock.requests
    assert base64.b64decode(json.loads(request.body)["sample"]) == "# 令牌 [REDACTED]".encode("gbk")


def test_binary_data_is_not_text():
    with pytest.raises(NotText):
        decode_text(b"\x7fELF\x02\x01\x01" + bytes(200))
