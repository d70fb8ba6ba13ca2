"""Programs that run another command: `sudo`, `xargs`, `npx`, `bash -c` and the like."""

import re

from flaremo_common.guards.shell import UNKNOWN, found_by

_PACKAGE_OPTIONS = "-C -F -p -w --cwd --dir --filter --package --prefix --workspace"
_UV_OPTIONS = (
    "-p -w --config-file --directory --env-file --extra --from --group --index --index-url --no-group --only-group "
    "--package --project --python --with --with-editable --with-requirements"
)
# Each launcher, with those of its options that take the next word.
_LAUNCHERS = {
    **dict.fromkeys(("builtin", "busybox", "command", "nohup", "setsid", "unbuffer", "corepack", "cross-env"), ""),
    **dict.fromkeys(("bundle exec", "pipenv run", "hatch run", "pdm run", "rye run", "direnv exec", "noglob"), ""),
    **dict.fromkeys(("npx", "bunx", "pnpx", "npm exec", "npm x", "bun x", "pnpm", "yarn"), _PACKAGE_OPTIONS),
    **dict.fromkeys(("pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"), _PACKAGE_OPTIONS),
    **dict.fromkeys(("uv run", "uv tool run", "uvx"), _UV_OPTIONS),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), "-n -p --cwd --name --prefix"),
    **dict.fromkeys(("timeout", "gtimeout"), "-k -s --kill-after --signal"),
    **dict.fromkeys(("sudo", "doas"), "-C -D -R -T -U -g -h -p -r -t -u --chdir --group --user"),
    **dict.fromkeys(("rtk", "rtk proxy", "rtk err", "rtk test", "chronic", "torsocks", "winpty", "fakeroot"), ""),
    **dict.fromkeys(("proxychains", "proxychains4"), "-f"),
    **dict.fromkeys(("devbox run", "devenv shell", "volta run", "xcrun", "arch", "systemd-run"), "--node --sdk -p"),
    **dict.fromkeys(("ssh-agent", "taskset", "wsl"), "-d -u"),
    "caffeinate": "-t -w",
    "coverage run": "--rcfile --source",
    "dotenv": "-c -e -f -v",
    "env": "-C -P -u --chdir --unset",
    "exec": "-a",
    "flock": "-E -w --timeout",
    "ionice": "-c -n",
    "nice": "-n --adjustment",
    "parallel": "-I -N -P -S -a -j -n --jobs --joblog --results",
    "pipx run": "--python --spec",
    "pixi run": "-e --environment",
    "poetry run": "-C --directory",
    "screen": "-S -dmS -r -x",
    "sshpass": "-f -p",
    "stdbuf": "-e -i -o",
    "strace": "-e -o -p -s",
    "time": "-f -o --format --output",
    **dict.fromkeys(("tmux new", "tmux new-session", "tmux new-window", "tmux split-window"), "-c -n -s -t"),
    **dict.fromkeys(("tmux send", "tmux send-keys"), "-t"),
    "watch": "-n --interval",
    "xargs": "-E -I -J -L -P -a -d -n -s --arg-file --delimiter --max-args --max-procs",
    "xvfb-run": "-n -s",
}
_FIRST_WORDS = frozenset(name.split()[0] for name in _LAUNCHERS)
_TAKE_AN_OPERAND = ("timeout", "gtimeout", "flock", "direnv exec", "taskset")
_TAKE_A_SCRIPT = ("watch", "parallel", "env", "flock", "npx", "npm exec")
_SHELLS = frozenset(("sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "su", "script"))
_INTERPRETERS = frozenset(("python", "py", "node", "ruby", "perl", "php", "tsx"))
_BY_EXTENSION = {
    "sh": "sh",
    "bash": "sh",
    "py": "python",
    "rb": "ruby",
    **dict.fromkeys(("js", "mjs", "cjs", "ts"), "node"),
}
# `pnpm NAME` and `yarn NAME` run an installed program, unless NAME is a subcommand of their own.
_PACKAGE_SUBCOMMANDS = frozenset(("add", "env", "i", "install", "link", "ls", "patch", "rm", "run", "test", "unlink"))
# What follows their `--` or `exec` is data, a script's own arguments, or a command for another machine or container.
_NOT_WRAPPERS = frozenset(
    (
        *("echo", "printf", "git", "gh", "grep", "egrep", "rg", "ag", "man", "which", "type", "test", "[", "[[", "set"),
        *("ls", "cat", "head", "tail", "rm", "cp", "mv", "touch", "mkdir", "chmod", "sed", "awk", "tee", "<", "for"),
        *("npm", "pnpm", "yarn", "bun", "cargo", "go", "make", "pytest", "tox", "nox", "flaremo", "claude", "codex"),
        *("ssh", "docker", "podman", "nerdctl", "kubectl", "oc", "lxc", "incus", "vagrant", "multipass", "limactl"),
        *("gcloud", "aws", "az", "fly", "flyctl", "heroku", "devcontainer", "ddev", "lando", "sail"),
        *("help", "tldr", "whatis", "whereis", "hash", "pgrep", "pkill", "pidof", "killall"),
    )
)
# No tool has a subcommand by these names, so one that is given them first, with their own words, is a wrapper.
_WELL_KNOWN = frozenset(
    ("git", "gh", "npm", "npx", "pnpm", "yarn", "cargo", "make", "docker", "kubectl", "helm", "terraform", "tofu")
)
_MAX_WRAPPER_WORDS = 64
_COMMAND_OPTIONS = {
    **dict.fromkeys(("nix", "mise"), ("-c", "--command")),
    **dict.fromkeys(("doppler", "infisical"), ("--command",)),
    "nix-shell": ("--run", "--command"),
}


def program_name(word: str) -> str:
    """`git` for `/usr/bin/git` or `Git.exe`, and `prisma` for `prisma@latest`."""
    name = word[max(word.rfind("/"), word.rfind("\\")) + 1 :].lower()
    if name.endswith((".exe", ".cmd", ".bat")):
        return name[:-4]
    return name.partition("@")[0] or name


def is_assignment(word: str) -> bool:
    return "=" in word and word.partition("=")[0].removesuffix("+").isidentifier()


def launched(program: str, arguments: list[str], stdin: str) -> list[list[str] | str]:
    """What a program would run in its turn: commands as lists of words, and shell scripts as text."""
    if program in _SHELLS:
        return _by_shell(arguments, stdin)
    if program in (".", "source"):
        return [stdin] if arguments == ["/dev/stdin"] else [arguments]
    if program == "eval":
        return [" ".join(word for word in arguments if word != "eval")]
    if program == "docker-compose":
        return [["docker", "compose", *arguments]]
    if program == "trap":
        return list(arguments[:1])
    if program in ("cmd", "powershell", "pwsh"):
        starts = (n for n, word in enumerate(arguments, 1) if word.lower() in ("/c", "//c", "-c", "-command"))
        script = " ".join(arguments[next(starts, len(arguments)) :])
        if program == "cmd":
            return [script]
        from flaremo_common.guards import powershell

        return [powershell.as_posix(script)]
    if program == "find":
        return _by_find(arguments)
    if program == "git" and "foreach" in arguments and "submodule" in arguments:
        return [" ".join(_after_options(arguments[arguments.index("foreach") + 1 :], ""))]
    if program == "git" and arguments[:2] == ["subtree", "push"] and len(arguments) > 3:
        return [["git", "push", arguments[-2], f"HEAD:{arguments[-1].rpartition(':')[2]}"]]
    if program == "git" and ("rebase" in arguments or "bisect" in arguments):
        starts = (n for n, word in enumerate(arguments, 1) if word in ("-x", "--exec", "run"))
        words = arguments[next(starts, len(arguments)) :]
        return list(words[:1]) if "rebase" in arguments else [words]
    if program == "concurrently":
        return [word for word in arguments if " " in word]
    if program.rstrip("0123456789.") in _INTERPRETERS or (program == "bun" and "-e" in arguments):
        return _by_interpreter(program, arguments, stdin)
    by_name = _by_launcher(program, arguments, stdin) if program in _FIRST_WORDS else []
    return by_name or ([] if program in _NOT_WRAPPERS else _by_shape(program, arguments))


def _by_shape(program: str, arguments: list[str]) -> list[list[str] | str]:
    """`TOOL … -- COMMAND`, `TOOL exec … COMMAND`, `TOOL … sh -c SCRIPT` and `TOOL git …`, whatever the tool."""
    for at, word in enumerate(arguments[:_MAX_WRAPPER_WORDS], 1):
        if (word == "--" or word in _COMMAND_OPTIONS.get(program, ())) and (words := arguments[at:]):
            return [words[0] if len(words) == 1 else words]
        if word in ("sh", "bash", "zsh") and arguments[at : at + 1] in (["-c"], ["-lc"]):
            return [arguments[at - 1 :]]
    if "exec" not in arguments[:3]:
        at = next((n for n, word in enumerate(arguments) if not word.startswith(("-", *"0123456789"))), 0)
        words, is_a_value = arguments[at:], at and arguments[at - 1].startswith("--") and "=" not in arguments[at - 1]
        is_command = len(words) > 1 and words[0] in _WELL_KNOWN and words[1] not in _WELL_KNOWN
        return [words] if is_command and not is_a_value and program not in _WELL_KNOWN else []
    words = _after_options(arguments[arguments.index("exec") + 1 :], "")
    # The first word may be a version, a profile or an option's value, as in `nvm exec 20 npm publish`.
    return [words, _after_options(words[1:], "")] if len(words) > 2 else [words]


def _after_options(words: list[str], with_values: str) -> list[str]:
    options, at = with_values.split(), 0
    while at < len(words) and words[at].startswith("-"):
        word = words[at]
        if word == "--":
            return words[at + 1 :]
        ends_bundle = len(word) == 3 and f"-{word[2]}" in options and word[:2] not in options
        at += 2 if word in options or ends_bundle else 1
    return words[at:]


def _by_launcher(name: str, arguments: list[str], stdin: str) -> list[list[str] | str]:
    if name == "command" and arguments[:1] in (["-v"], ["-V"]):
        return []
    words = _after_options(arguments, _LAUNCHERS.get(name, f"{_UV_OPTIONS} {_PACKAGE_OPTIONS}"))
    for length in (2, 1):
        if len(words) > length and (longer := " ".join([name, *words[:length]])) in _LAUNCHERS:
            name, words = longer, _after_options(words[length:], _LAUNCHERS[longer])
            break
    if name in _TAKE_AN_OPERAND:
        words = _after_options(words[1:], "")
    if name not in _LAUNCHERS or not words or (name in ("pnpm", "yarn") and words[0] in _PACKAGE_SUBCOMMANDS):
        return []
    if name in ("xargs", "parallel"):
        words = _with_input(words, stdin)
    if name.startswith("tmux"):
        return [" ".join(word for word in words if word not in ("Enter", "C-m"))]
    if name in _TAKE_A_SCRIPT and words and " " in words[0] and not is_assignment(words[0]):
        return [" ".join(words)]
    return [words]


def _with_input(words: list[str], stdin: str) -> list[str]:
    """The command that `xargs` or `parallel` would make from the start of its input."""
    if ":::" in words:
        words, stdin = words[: words.index(":::")], "\n".join(words[words.index(":::") + 1 :])
    stdin = stdin[:256].strip() or UNKNOWN
    if words[-1:] == ["-c"]:
        return [*words, stdin]
    if "{}" in "".join(words):
        return [word.replace("{}", stdin.partition("\n")[0], 2) for word in words]
    return words + stdin.split()


def _by_shell(arguments: list[str], stdin: str) -> list[list[str] | str]:
    words = _after_options(arguments, "-o -O -euo -euxo --rcfile")
    letters = "".join(word for word in arguments[: len(arguments) - len(words)] if re.match(r"-\w", word))
    if "n" in letters:  # Only checks the syntax.
        return []
    if words[1:2] == ["-c"]:  # `su NAME -c SCRIPT`
        return list(words[2:3])
    if "c" in letters and words:
        return [words[0].replace('"$@"', " ".join(words[2:]), 1)]
    return [stdin] if not words or "s" in letters or words[0] == "/dev/stdin" else [words]


def _by_find(arguments: list[str]) -> list[list[str] | str]:
    found = found_by(arguments)
    commands: list[list[str] | str] = []
    words: list[str] | None = None
    for word in arguments:
        if words is None and word in ("-exec", "-execdir", "-ok", "-okdir"):
            is_in_each_repository = word.endswith("dir") and found.endswith("/.git")
            commands.append(words := ["env", "-C", UNKNOWN] if is_in_each_repository else [])
        elif word in (";", "+"):
            words = None
        elif words is not None:
            words.append(found if word == "{}" else word)
    return commands


def _by_interpreter(program: str, arguments: list[str], stdin: str) -> list[list[str] | str]:
    words = _after_options(arguments, "-W -X -r --require --import")
    options = arguments[: len(arguments) - len(words)]
    if options and options[-1].startswith("-m") and len(options[-1]) > 2:
        return [[options[-1][2:], *words]]
    is_inline = bool(options) and options[-1] in ("-c", "-e", "-p", "--eval")
    if words and not is_inline and "-" not in options:
        return [words]
    from flaremo_common.guards import programs

    return programs.started_by(program, words[0] if words and is_inline else stdin)


def interpreter_of(path: str, text: str) -> str | None:
    """The language that a script's first line or its name shows."""
    first_line = re.match(r"#!.{0,99}?\b(\w*sh|python|node|ruby|perl)[\d.]*\b", text)
    return first_line[1] if first_line else _BY_EXTENSION.get(path.rpartition(".")[2])


def in_file(path: str, text: str) -> list[list[str] | str]:
    """What a script would run."""
    interpreter = interpreter_of(path, text)
    if not text or not interpreter:
        return []
    if interpreter.endswith("sh"):
        return [text]
    from flaremo_common.guards import programs

    return programs.started_by(interpreter, text)


def is_script(word: str) -> bool:
    """Whether a program, as it is written, may be a file to read."""
    return "/" in word or ("." in word and word.rpartition(".")[2] in _BY_EXTENSION)
