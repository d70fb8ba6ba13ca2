"""An installed FlareMo needs nothing from the checkout."""

import re
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from packaging.requirements import Requirement

from flaremo_common import __version__
from tests.support.stack import ROOT, Stack

FOLDERS = ["flaremo_cli", "flaremo_common", "flaremo_site", "ledger", "review", "static", "templates"]
PACKAGED = [*FOLDERS, "pyproject.toml", "README.md", "LICENSE", ".gitignore"]


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def from_a_wheel(source):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", source / "dist", source)
    return next((source / "dist").glob("*.whl"))


def from_git(source):
    run("git", "init", "--quiet", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Release", cwd=source)
    return f"git+{source.as_uri()}"


def install(folder, build):
    """A new environment that holds FlareMo itself and borrows this one's libraries, which saves downloading them."""
    source, home = folder / "source", folder / "environment"
    source.mkdir()
    for name in PACKAGED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    venv.create(home, symlinks=True)
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        home / "bin/python",
        "install",
        "--no-deps",
        "--no-compile",
        build(source),
    )
    shutil.rmtree(source)
    next(home.glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return home / "bin/flaremo"


@pytest.mark.parametrize("build", [from_a_wheel, from_git])
def test_an_installed_copy_serves_its_pages_and_runs_the_agent_loop(tmp_path, build):
    flaremo = install(tmp_path, build)
    owner = {"DJANGO_SUPERUSER_USERNAME": "owner", "DJANGO_SUPERUSER_PASSWORD": "a long enough phrase"}
    stack = Stack(tmp_path / "server", first_start=build is from_a_wheel, **owner, PYTHONPATH="")
    stack.command = [flaremo, "serve", "--port", str(stack.port)]
    with stack:
        env = stack.env | {"FLAREMO_URL": stack.url, "FLAREMO_HOME": str(tmp_path / "home")}
        here = {"env": env, "cwd": tmp_path}
        assert __version__ in run(flaremo, "--version", **here)
        env["FLAREMO_PAT"] = run(flaremo, "manage", "issue_token", "owner", **here).split()[-1]
        run(flaremo, "remember", "会话缓存在 Redis 里", "--key", "cache", **here)
        run(flaremo, "checkpoint", "Moved the sessions", "--item", "Sessions last a day", **here)
        assert "Redis" in run(flaremo, "recall", "缓存", **here)
        (tmp_path / "flaremo.pyz").write_bytes(stack.get("/flaremo.pyz").body)
        assert "Sessions last a day" in run(sys.executable, "-IS", "flaremo.pyz", "lens", **here)

        login = stack.get("/login", headers={"Accept-Language": "zh-CN"}).body.decode()
        assets = re.findall(r'"(/static/[^"]+)"', login + stack.get("/api/docs").body.decode())
        assert "登录" in login
        assert assets
        assert {stack.get(asset).status for asset in assets} == {200}
    assert "Traceback" not in stack.log
    assert "ERROR" not in stack.log


def test_the_image_takes_the_pinned_versions_and_compose_passes_on_every_model_setting():
    install_line = re.search("pip install .*", (ROOT / "deploy/Dockerfile").read_text())[0]
    assert "--constraint /source/requirements.txt" in install_line
    assert "!requirements.txt" in (ROOT / "deploy/Dockerfile.dockerignore").read_text().split()

    settings = "".join((ROOT / f"ledger/{part}/conf.py").read_text() for part in ("embedding", "dreaming"))
    read = set(re.findall(r'"(FLAREMO_(?:EMBEDDINGS|LLM_)\w*)"', settings))
    assert read
    assert read <= set(re.findall(r"(?m)^ +(\w+):$", (ROOT / "deploy/compose.yaml").read_text()))


def test_an_intel_mac_is_given_the_last_sentencepiece_that_has_a_wheel_for_it():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if line.startswith("sentencepiece")]
    mac = {"sys_platform": "darwin", "platform_machine": "x86_64"}

    assert [str(pin.specifier) for pin in pins if not pin.marker or pin.marker.evaluate(mac)] == ["==0.2.2"]
