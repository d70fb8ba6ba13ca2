import pytest

from flaremo_common.guards.matching import Call, matches
from flaremo_common.guards.spec import clean

FORCE = {"command": "git push --force|-f"}
ON_MAIN = {"command": "git commit|push", "branch": "main|release/*"}


def stops(guard, command, **call):
    return bool(matches([{"guards": [clean(guard)]}], Call(command, **{"cwd": "/repo", "root": "/repo", **call})))


@pytest.mark.parametrize(
    "command",
    [
        "git push --force",
        "git push origin main -f",
        "git push -uf origin topic",
        "git push origin +main",
        "make && git push -f",
        "make || git push -f",
        "make; git push -f",
        "make & git push -f",
        "make\ngit push -f",
        "make\r\ngit push -f\r\n",
        "yes | git push -f 2>&1 | tail -3",
        ">log 2>&1 git push -f",
        "git push \\\n  --force",
        "git\tpush  '--force'",
        '"git" pu"sh" --force',
        "\\git push -f",
        "git push $'-f'",
        "(cd web; git push -f)",
        "((cd web && git push -f) || true)",
        "{ git push -f; }",
        "time { git push -f; }",
        "! git push -f",
        "if git push -f; then :; fi",
        "if [[ -n $a && ( $b > c ) ]]; then git push -f; else :; fi",
        "[[ -d .git ]] && git push -f",
        "until git push -f; do sleep 1; done",
        "for r in a b; do git push -f $r; done",
        "for ((i=0; i<3; i++)); do git push -f; done",
        "while read r; do git push -f $r; done < remotes",
        "case $1 in a|b) ls;; *) git push -f;; esac",
        "case $1 in\n  (a) ls\n  ;;\nesac\ngit push -f",
        "ship() { git push -f; }; ship",
        "function ship {\n git push -f\n}",
        "function ship() { git push -f; }",
        "out=$(git push -f)",
        'echo "pushed: $(git push -f 2>&1)"',
        "echo `git push -f`",
        'git commit -m "run `git push -f` later"',
        "echo ${out:-$(git push -f)}",
        "echo $((1 << 2))\ngit push -f",
        "echo ${#list[@]} a#b; git push -f",
        "diff <(git push -f) expected",
        "cat <<EOF\n$(git push -f)\nEOF",
        "cat <<'EOF' > notes\nit's text\nEOF\ngit push -f",
        "cat <<-EOF && git push -f\n\ttext\n\tEOF",
        "git commit -m \"$(cat <<'EOF'\nDon't (ever)\nEOF\n)\" && git push -f",
        "# it's a comment\ngit push -f",
        "bash <<'EOF'\nset -e\ngit push -f\nEOF",
        "cat <<EOF | sh\ngit push -f\nEOF",
        "echo 'git push -f' | bash",
        "printf '%s\\n' 'git push -f' |\n  sudo sh -s",
        "bash <<< 'git push -f'",
        "source <(echo git push -f)",
        "bash -c 'git push -f'",
        "/bin/sh -lc \"cd web && bash -c 'git push -f'\"",
        "bash -euo pipefail -c 'git push -f'",
        "bash --norc -c 'git push -f'",
        "bash -c \"$(cat <<'EOF'\ngit push -f\nEOF\n)\"",
        "su deploy -c 'git push -f'",
        "eval 'git push -f'",
        "trap 'git push -f' EXIT",
        "GIT_TRACE=1 A='b c' git push -f",
        "env -i -u A B=c git push -f",
        "env -S 'git push -f'",
        "sudo -Eu deploy -- git push -f",
        "time -p timeout -s KILL 30s nice -n 5 nohup git push -f &",
        "command git push -f",
        "exec git push -f",
        "flock /tmp/lock git push -f",
        "watch -n 5 'git push -f'",
        "git remote | xargs -n 1 git push -f",
        "git remote | xargs -I {} sh -c 'git push -f {}'",
        "parallel git push -f ::: a b",
        "echo 'git push -f' | xargs -I{} sh -c {}",
        "find . -name .git -execdir git push -f \\;",
        "find . -exec ls {} + -exec sh -c 'git push -f' ';'",
        "git submodule foreach --recursive 'git push -f'",
        "uv run --with x git push -f",
        "rtk git push -f",
        "mise exec -- git push -f",
        "mise x node@22 -- git push -f",
        "op run --env-file=.env -- git push -f",
        "aws-vault exec prod -- git push -f",
        "nix develop .#ci -c git push -f",
        "nix-shell -p git --run 'git push -f'",
        "nvm exec 20 git push -f",
        "some-new-tool exec git push -f",
        "some-new-tool --profile a -- bash -c 'git push -f'",
        'for d in a b; do git -C "$d" push -f; done',
        "/usr/bin/git push -f",
        '"C:\\Program Files\\Git\\cmd\\Git.exe" push -f',
        'cmd.exe /c "git push -f"',
        'pwsh -NoProfile -Command "git push -f"',
        "git -C ../other -c a.b=c --no-pager --git-dir .git --work-tree=. push -f",
        "$(which git) push -f",
        'GIT=git; FLAGS="-q -f"; $GIT push $FLAGS',
        'flags=(-q -f); git push "${flags[@]}"',
        "${GIT:-git} push -f",
        "python3 -c \"import os; os.system('git push -f')\"",
        'python -c \'import subprocess; subprocess.run(["git", "push", "-f"])\'',
        "node -e \"require('child_process').execSync('git push -f')\"",
        "python - <<'EOF'\nos.system('git push -f')\nEOF",
        "python3 <<EOF\nimport subprocess\ncmd = ('git', 'push', '-f', remote)\nsubprocess.run(args=cmd)\nEOF",
        "python -c \"import subprocess; subprocess.run(f'git push -f origin {b}'.split())\"",
        "cat > ship.py <<'EOF'\nimport os\nos.system('git push -f')\nEOF\npython3 ship.py",
        "node -e \"cp.execFileSync('git', ['push', '-f'], {stdio: 'inherit'})\"",
        "node -e 'cp.execSync(`git push -f ${remote}`)'",
        'ruby -e \'system("git", "push", "-f")\'',
        "tmux new -d -s ship 'git push -f'",
        "tmux send-keys -t ship 'git push -f' Enter",
        "screen -dmS ship git push -f",
        "sshpass -p a taskset -c 0 git push -f",
        "some-new-tool --profile a sh -c 'git push -f'",
        "doppler run --command 'git push -f'",
        "git rebase -x 'git push -f' main",
        "git bisect run git push -f",
        "concurrently -k 'npm test' 'git push -f'",
        "retry git push -f",
        "scripts/with-env.sh git push -f",
        "backoff -n 3 --jitter=1 git push -f",
        "git push {-q,-f}",
        "git push -f 'unclosed",
    ],
)
def test_a_command_is_stopped_however_it_is_written(command):
    assert stops(FORCE, command)


@pytest.mark.parametrize(
    "command",
    [
        "",
        "git push",
        "git push --force-with-lease",
        "git push --follow-tags",
        "git push -o -f",
        "git push -- -f",
        "git push --force --help",
        "git push && rm -f x",
        "git push $(ls -f)",
        "git push # --force",
        "git push > -f",
        "git stash push -f",
        "git log --grep push -f",
        "git --no-pager log push -f",
        "git -C push fetch -f",
        "legit push -f",
        'git commit -m "never git push --force"',
        "git commit -m 'a; git push -f'",
        "git commit -m \"$(cat <<'EOF'\nSay why `git push -f` is bad\n\ngit push -f\nEOF\n)\"",
        "echo git push -f",
        "echo '$(git push -f)'",
        'echo "\\$(git push -f) \\`git push -f\\`"',
        "echo a\\; git push -f",
        "echo 'git push -f' | grep push",
        "echo 'git push -f' | bash script.sh",
        "grep -rn 'git push -f' docs",
        "# git push -f",
        "ls # a; git push -f",
        "cat <<EOF\ngit push -f\nEOF",
        "cat <<\\EOF\n$(git push -f)\nEOF",
        "cat <<A <<B\nB\nA\ngit push -f\nB",
        "cat > ship.sh <<'EOF'\n EOF\ngit push -f\nEOF",
        "python - <<'EOF'\ntext = text.replace(\"os.system('git push -f')\", '')\nEOF",
        "node <<'EOF'\n// execSync('git push -f')\ns.replace(\"execSync('git push -f')\", '')\nEOF",
        "python - <<'EOF'\nos.system('git push -f'\nEOF",
        "git push -f --dry-run",
        "node -e \"console.log(/-f/.exec('git push -f'))\"",
        "git push -nf",
        "git push '{-q,-f}'",
        "ssh box bash -c 'git push -f'",
        "python -c \"print('git push -f')\"",
        "bash -c 'echo git push -f'",
        "bash -n -c 'git push -f'",
        "bash ship.sh 'git push -f'",
        "words=(git push -f)",
        "line='git push -f'; echo $line",
        "for word in git push -f; do :; done",
        "alias ship='git push -f'",
        "sudo echo git push -f",
        "man git push -f",
        "echo -- git push -f",
        "grep -rn -- 'git push -f' docs",
        "git log -- git push -f",
        "docker exec box git push -f",
        "kubectl exec pod -- git push -f",
        "codex exec 'git push -f'",
        "tldr git push -f",
        "some-new-tool --backend git push -f",
        "some-new-tool explain git push -f",
    ],
)
def test_data_and_other_commands_are_left_alone(command):
    assert not stops(FORCE, command)


@pytest.mark.parametrize(
    ("pattern", "stopped", "allowed"),
    [
        ("rm -rf", ["rm -fr a", "rm -r a -f", "rm -Rfv a", "rm --recursive --force a"], ["rm -r a", "rm -- -rf"]),
        ("rm -r /|~", ["rm -rf a /", 'rm -r "$HOME"', "rm -r ~/"], ["rm -r /tmp/a", "rm -r ~/a", "rm -r $A"]),
        ("git add -A|.", ["git add --all", "git add a ./", "git add -- ."], ["git add .gitignore", "git add ./a"]),
        ("git add \\*", ["git add *"], ["git add a"]),
        ("git add *.env", ["git add a web/.env"], ["git add .env.example"]),
        ("git commit --no-verify", ["git commit -anm x"], ["git commit -mnew", "git commit -am --no-verify"]),
        ("git push origin main", ["git push -u origin HEAD:main"], ["git push origin main:a", "git push main origin"]),
        ("git branch -D", ["git branch -D a", "git branch --delete --force a"], ["git branch -d a"]),
        ("git stash drop", ["git stash drop -q"], ["git stash push -m drop", "git stash show drop"]),
        ("git checkout --", ["git checkout .", "git checkout v2 a.py"], ["git checkout v2", "git checkout -b x up/x"]),
        ("gh pr merge", ["gh -R a/b pr merge 1"], ["gh pr list --search merge", "gh pr checkout merge"]),
        ("npm install", ["npm --prefix web i", "npm.cmd install"], ["npm run install", "npm -s run install"]),
        ("npm run lint", ["npm run -s lint"], ["npm run lint:fix", "npm run build lint"]),
        ("cargo clean", ["cargo +nightly clean"], ["cargo test clean"]),
        ("make deploy", ["make -j4 build deploy"], ["make -C deploy build"]),
        ("docker compose down -v", ["docker-compose -f a.yml down --volumes"], ["docker compose run a down -v"]),
        ("kubectl delete -n prod", ["kubectl --namespace=prod delete pod a"], ["kubectl -n dev delete pod a"]),
        ("deploy --env=prod|live", ["deploy --env live", "deploy --env=prod"], ["deploy --env=dev prod"]),
        ("curl -X DELETE", ["curl -XDELETE a", "curl a --request DELETE"], ["curl -X GET a"]),
        ("find -delete", ["find . -delete"], ["find . -depth -type l -ls"]),
        ('psql -c "*DROP TABLE*"', ["psql db -c 'DROP TABLE a'"], ["psql -c 'SELECT 1'"]),
        ("HUSKY=0 git commit", ["HUSKY=0 git commit", "env HUSKY=0 git commit"], ["git commit"]),
        ("sudo", ["ls | sudo tee a"], ["echo sudo"]),
        ("mkfs.*", ["mkfs.ext4 a"], ["mkdir a"]),
        ("yarn", ["retry 3 yarn add a"], ["brew install yarn npm", "du -sh yarn", "type yarn npm", "audit yarn npm"]),
        ("python", ["python a.py", ".venv/bin/python"], ["python3 a.py", "command -v python"]),
        ("pip install", ["pip3.12 install a", "python3 -m pip install a"], ["uv pip install a", "pipx install a"]),
        ("pytest", ["python -mpytest", "poetry run pytest"], ["uv add pytest", "case a in\npytest) ;; esac"]),
        ("prisma db push", ["npx -y prisma@6 db push", "pnpm -F api prisma db push"], ["pnpm add prisma db push"]),
        ("python manage.py flush", ["uv run python3 ./manage.py flush"], ["python manage.py check"]),
        ("python manage.py flush", ["python api/manage.py flush"], ["python lint.py api/manage.py flush"]),
        ("npm publish", ["npm publish --dry-run=false"], ["npm publish --dry-run"]),
        ("git clean -n", ["git clean --dry-run"], ["git clean -f"]),
        ("./deploy.sh", ["./deploy.sh --dry-run"], ["./deploy.sh --help"]),
        ("./scripts/deploy.sh", ["bash -x scripts/deploy.sh", "./deploy.sh"], ["cat scripts/deploy.sh"]),
    ],
)
def test_the_pattern_language(pattern, stopped, allowed):
    assert [command for command in stopped + allowed if stops({"command": pattern}, command)] == stopped


def test_unless_lifts_a_guard_for_its_own_command_only():
    frozen = {"command": "uv run", "unless": "--frozen|--locked"}
    assert not stops(frozen, "uv run --locked pytest")
    assert stops(frozen, "uv run --frozen ruff && uv run pytest")
    assert stops(frozen, "uv run pytest # --frozen")


def test_unless_sees_launchers_and_variables():
    assert not stops({"command": "pytest", "unless": "uv run"}, "uv run bash -c 'pytest -q'")
    assert stops({"command": "pytest", "unless": "uv run"}, "poetry run pytest")
    assert not stops({"command": "npm test", "unless": "CI=*"}, "CI=1 npm test")


@pytest.mark.parametrize(
    ("start", "command", "is_stopped"),
    [
        ("main", "git commit -m a", True),
        ("release/2", "git push", True),
        ("topic", "git commit -m main", False),
        (None, "git commit", False),
        ("topic", "git switch main && git commit", True),
        ("topic", "(git checkout -q main); cd web; git commit", True),
        ("topic", "git commit && git switch main", False),
        ("topic", "git checkout main -- a.py && git commit", False),
        ("topic", "git -C /other switch main && git commit", False),
        ("main", "git checkout -b fix && git commit", False),
        ("main", "git -c a=b switch -c fix main && git commit", False),
        ("main", "git checkout README.md && git commit", True),
        ("main", "git checkout --orphan pages && git commit", False),
        ("main", "git branch -m fix && git commit", False),
        ("main", "gh pr checkout 12 && git commit", False),
        ("main", "git switch -c fix && git commit && git switch - && git merge fix && git push", True),
        ("topic", "git switch main && git pull && git checkout - && git commit", False),
        ("topic", "git rebase topic main && git push", True),
        ("main", "cd /other && git commit", False),
        ("main", "git -C ../other commit", False),
        ("main", "(cd /other); git commit", True),
        ("main", "pushd /other; popd; git commit", True),
        ("main", "cd /other; cd -; git commit", True),
        ("main", "cd $(mktemp -d) && git commit", False),
        ("main", "git worktree add -b fix .trees/a main && cd .trees/a && git commit", False),
        ("main", "git worktree add -b fix .trees/a main && git commit", True),
    ],
)
def test_a_branch_is_the_one_that_the_command_would_run_on(start, command, is_stopped):
    assert stops(ON_MAIN, command, branch=lambda folder: "other" if folder == "/other" else start) is is_stopped


@pytest.mark.parametrize("guard", [{"command": "git push", "branch": "main"}, {"command": "git push main"}])
@pytest.mark.parametrize(
    ("start", "command", "is_stopped"),
    [
        ("main", "git push", True),
        ("main", "git push -u origin HEAD", True),
        ("main", 'git push origin "$(git branch --show-current)"', True),
        ("main", "git push -u origin topic", False),
        ("main", "git push origin v1.4.0", False),
        ("main", "git push origin tag v1.4.0", False),
        ("main", "git push --tags", False),
        ("main", "git push origin main:topic", False),
        ("main", "git push origin --delete topic", False),
        ("main", "git branch --merged | xargs git push origin --delete", False),
        ("topic", "git push", False),
        ("topic", "git push origin HEAD:main", True),
        ("topic", "git push origin +topic:refs/heads/main", True),
        ("topic", "git push origin topic main", True),
        ("topic", "git push origin :main", True),
        ("topic", "git subtree push --prefix docs origin main", True),
        ("main", "git subtree push -P dist origin gh-pages", False),
    ],
)
def test_a_push_is_judged_by_where_it_goes(guard, start, command, is_stopped):
    assert stops(guard, command, branch=lambda folder: start) is is_stopped


def test_a_push_of_every_branch_goes_to_each():
    assert stops(ON_MAIN, "git push --all origin", branch=lambda folder: "topic")


@pytest.mark.parametrize(
    ("paths", "command", "is_stopped"),
    [
        ("mobile/**", "cd mobile/app && yarn", True),
        ("mobile/**", "yarn --cwd mobile add a", True),
        ("mobile/**", "yarn eslint mobile/a.ts", True),
        ("mobile/**", "yarn eslint .", True),
        ("mobile/**/*.ts", "cd mobile && yarn", True),
        ("mobile/**", "cd web && yarn", False),
        ("mobile/**", "cd web && yarn eslint .", False),
        ("mobile/**", "yarn", False),
        ("*.ts", "cd web && yarn", True),
        ("package.json", "yarn", True),
    ],
)
def test_a_rules_paths_limit_its_command_guards(paths, command, is_stopped):
    rules = [{"paths": [paths], "guards": [clean({"command": "yarn"})]}]
    assert bool(matches(rules, Call(command, cwd="/repo"))) is is_stopped


@pytest.mark.parametrize(
    ("command", "is_stopped"),
    [
        ("git commit -am 'Mend the cart'", True),
        ("git commit -F - <<EOF\nMend the cart\nEOF", True),
        ("git commit -m 'fix: the cart' -m 'It was wrong'", False),
        ("git commit -m \"$(cat <<'EOF'\nfix: the cart\n\nIt was wrong\nEOF\n)\"", False),
        ('git commit -m "$SUBJECT"', False),
        ("git commit --amend --no-edit", False),
    ],
)
def test_a_commits_message_is_judged_where_the_command_shows_it(command, is_stopped):
    assert stops({"message": "^(feat|fix): "}, command) is is_stopped


@pytest.mark.parametrize(
    ("pattern", "name", "is_stopped"),
    [
        ("github/merge_pull_request", "GitHub/merge_pull_request", True),
        ("github/merge_pull_request", "/merge_pull_request", True),
        ("*/delete_*", "notes/delete_page", True),
        ("prod-db/*", "prod_db/query", True),
        ("prod-db/*", "/query", False),
        ("github/merge_pull_request", "gitlab/merge_pull_request", False),
    ],
)
def test_a_tool_guard_names_a_server_and_a_tool(pattern, name, is_stopped):
    assert stops({"tool": pattern}, "", tools=[name]) is is_stopped


def test_a_guard_with_a_field_from_a_later_release_is_not_taken_for_a_wider_one():
    assert not matches([{"guards": [{"command": "git push", "on_day": "friday"}]}], Call("git push"))


def test_the_branch_is_asked_for_only_when_a_guard_needs_it():
    asked = []
    stops(ON_MAIN, "git status", branch=asked.append)
    stops(FORCE, "git push -f", branch=asked.append)
    assert asked == []
    stops(ON_MAIN, "git commit; git push", branch=asked.append)
    assert asked == ["/repo"]


def test_the_strictest_guard_comes_first_and_a_paused_one_never_fires():
    remind, ask, deny = ({"command": "git push", "action": action} for action in ("remind", "ask", "deny"))
    first, second = {"guards": [remind, {**deny, "paused": True}, ask]}, {"guards": [deny]}
    assert matches([first, {"guards": []}, second], Call("git push")) == [(second, deny), (first, ask), (first, remind)]
