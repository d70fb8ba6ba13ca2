import pytest

from flaremo_common.guards.matching import Call, matches
from flaremo_common.guards.spec import MAX_GUARDS, clean
from ledger.gate.suggestions import suggest


def stops(guards, call):
    """A call is a command, or `edit PATH TEXT`. It is made on the branch `topic`, unless it starts with `main:`."""
    branch, call = ("main", call[6:]) if call.startswith("main: ") else ("topic", call)
    path, _, text = call.removeprefix("edit ").partition(" ")
    command, edits = ("", [(path, text)]) if call.startswith("edit ") else (call, [])
    return bool(matches([{"guards": guards}], Call(command, edits, "/repo", "/repo", lambda folder: branch)))


@pytest.mark.parametrize(
    ("rule", "breaks", "fine"),
    [
        ("Never force-push", ["git push -f"], ["git push"]),
        ("Never force push to main.", ["git push -f origin main"], ["git push -f origin a", "main: git push"]),
        ("不要直接提交到 main", ["main: git commit", "git push origin main"], ["git commit", "git push"]),
        ("請勿在 main 分支上直接開發", ["main: git commit"], ["git commit"]),
        ("NEVER push to `main` or master", ["git push origin master", "main: git push"], ["main: git commit"]),
        ("禁止 git push --force", ["git push --force"], ["git push"]),
        ("`git push --force` is forbidden.", ["git push --force"], ["git push"]),
        ("不要用 npm，统一用 pnpm", ["npm ci", "yarn add a"], ["pnpm install"]),
        ("Package manager: pnpm", ["npm install"], ["pnpm install", "npm view a"]),
        ("ONLY use uv, NEVER pip", ["pip install a"], ["uv add a"]),
        ("Always pass `--frozen` to `uv run`.", ["uv run a"], ["uv run --frozen a"]),
        ("All Python commands must be prefixed with `uv run`", ["pytest"], ["uv run pytest"]),
        ("Never call `rspec --bisect` bare; use `bundle exec`.", ["rspec --bisect"], ["bundle exec rspec --bisect"]),
        ("Don't run `npm install`; use `npm install --ignore-scripts`.", ["npm i"], ["npm i --ignore-scripts"]),
        ("Never run `vitest` without `--run`.", ["npx vitest"], ["npx vitest --run"]),
        ("Never use `--no-verify` when committing.", ["git commit -n"], ["git commit"]),
        ("不得绕过 pre-commit 钩子", ["git commit --no-verify"], ["git commit"]),
        ("Never pass `--force` to `npm install`.", ["npm install --force"], ["npm install"]),
        ("Do NOT run `npm run dev` — use `npm run build`.", ["npm run dev"], ["npm run build"]),
        ("Never run `git clean -fd`, `make nuke`, or `git stash`.", ["make nuke", "git stash"], ["git stash list"]),
        ("Use `make test` instead of `go test`.", ["go test ./..."], ["make test", "go vet"]),
        ("Never run `helm uninstall <release>`: it drops the data.", ["helm uninstall a"], ["helm list"]),
        ("Do not commit or push unless the user asks.", ["git commit", "git push"], ["git status"]),
        ("Never commit secrets, API keys or `.env` files", ["git add web/.env"], ["git commit", "edit .env"]),
        ("Never delete `data/app.db`.", ["rm -f data/app.db", "git rm data/app.db"], ["rm data/a"]),
        ("不要把 `secrets.json` 提交到仓库", ["git add secrets.json"], ["git add a.json"]),
        ("Git hooks should not be skipped.", ["git push --no-verify"], ["git push"]),
        ("Avoid slow cargo commands like `cargo bench`.", ["cargo bench"], ["cargo check"]),
        ("Never run docker-compose commands.", ["docker-compose up"], ["docker ps"]),
        ("Don't edit `pnpm-lock.yaml` by hand.", ["edit web/pnpm-lock.yaml"], ["pnpm install"]),
        ("不允许修改 go.mod 和 go.sum", ["edit go.mod", "edit go.sum"], ["edit main.go"]),
        ("**Never** touch `docs/` except `docs/api.md`.", ["edit docs/a.md"], ["edit docs/api.md"]),
        ("`api/gen/` is built from `api/spec.yml`. Do not edit it.", ["edit api/gen/a.go"], ["edit api/spec.yml"]),
        ("`gen/` 目录由脚本生成，请勿手动修改。", ["edit gen/a.py"], ["edit a.py"]),
        ("禁止在 `docs/archive/` 里新增文件", ["edit docs/archive/a.md"], ["edit docs/a.md"]),
        ("`legacy/` is read-only.", ["edit legacy/a.py"], ["cat legacy/a.py"]),
        ("Never use `@ts-ignore`.", ["edit a.ts // @ts-ignore"], ["edit a.ts let a"]),
        ("Always squash merge.", ["gh pr merge 1 --rebase"], ["gh pr merge 1 --squash"]),
    ],
)
def test_suggested_guards_stop_what_breaks_the_rule_and_nothing_else(rule, breaks, fine):
    guards = suggest(rule)
    assert [call for call in breaks + fine if stops(guards, call)] == breaks
    assert guards == [clean(guard) for guard in guards]


@pytest.mark.parametrize(
    ("rule", "action"),
    [
        ("Never run `terraform apply`.", "deny"),
        ("Ask before running `terraform apply`.", "ask"),
        ("未经用户同意不得执行 `terraform apply`", "ask"),
        ("执行 `terraform apply` 前必须先征得用户同意", "ask"),
        ("Avoid `terraform apply`.", "remind"),
    ],
)
def test_the_action_follows_the_rules_force(rule, action):
    assert suggest(rule) == [{"command": "terraform apply", "action": action}]


@pytest.mark.parametrize(
    "rule",
    [
        "",
        "We use Postgres 16.",
        "Never skip `make lint`.",
        "Don't forget to run `pnpm build`.",
        "Never commit without running `make test`.",
        "Never commit secrets to main.",
        "Do not use squash merges.",
        "CI doesn't run `make e2e`.",
        "`npm test` never exits in watch mode.",
        "Do not run `prisma db push` against production.",
        "If the cache is warm, don't run `make clean`.",
        "Don't run `pytest`; run `pytest tests/test_a.py`.",
        "Do not change the version in `package.json`.",
        "Do not put secrets in `config.yaml`.",
        "Do not import from `src/internal/`.",
        "Do not create new `.md` files.",
        "Never rewrite git history.",
        "不要执行危险的 git 操作",
        "Don't write `cd <dir> && make ...`.",
        "Don't let `make watch` hang.",
        "不要让 `make serve` 占着端口",
        "Scripts should not call `wget`.",
        "不要在 `settings.py` 里写密码",
        "Never run `*`.",
    ],
)
def test_none_is_suggested_where_the_wording_leaves_doubt(rule):
    assert suggest(rule) == []


def test_a_rule_gets_no_more_guards_than_it_can_hold():
    assert len(suggest(" ".join(f"Never run `make task{number}`." for number in range(500)))) == MAX_GUARDS


@pytest.mark.parametrize(
    ("rule", "owed"),
    [
        ("Run `pyright` before committing.", [("pyright", "git commit")]),
        ("Git: Before you push, run `make lint && make test`", [("make lint", "git push"), ("make test", "git push")]),
        ("Always run `go vet` and `go test` before opening a PR.", [("go vet", None), ("go test", None)]),
        ("提交前必须运行 `pnpm lint`。", [("pnpm lint", "git commit")]),
        ("If you changed the schema, run `make gen` before committing.", []),
        ("There is no need to run `make test` before committing.", []),
    ],
)
def test_a_command_to_run_first_gets_a_run_guard(rule, owed):
    assert [(guard["run"], guard.get("before")) for guard in suggest(rule)] == owed
