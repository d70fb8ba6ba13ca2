"""Sorts a command's arguments into flags and operands, with what is known of common programs."""

from functools import cached_property

from flaremo_common.guards.shell import UNKNOWN


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Their first operand is a file or a target like any other, not a subcommand.
_WITHOUT_SUBCOMMANDS = _set(
    "cat chgrp chmod chown cp curl dd dropdb find gradle gradlew grep just kill killall ln ls make mkdir mv mvn mvnw "
    "mysql pkill psql pytest rake rm rmdir rsync scp sed shred sqlite3 ssh tail tar task tee touch wget"
)
# Programs whose subcommands have subcommands, and subcommands that have their own.
_GROUPS = _set(
    "aws az gcloud gh glab bisect builder cache compose container db image migrate mod network notes pip reflog "
    "remote run stash state submodule system tool volume workspace worktree"
)
# Their long flags have one dash, so `-delete` is not a bundle.
_WITHOUT_BUNDLES = _set("clang ffmpeg find gcc go java openssl swift terraform tofu xcodebuild")
# Flags that are known to take no value, so that the word after one is an operand.
_SWITCHES = _set("-g -q -r -s -v -y --bare --global --offline --quiet --recursive --silent --verbose")
# Flags that are known to take a value, which is then neither a flag nor an operand.
_TAKE_A_VALUE = {
    "git": "-C -c --git-dir --work-tree --namespace",
    "git checkout": "-b -B --conflict --orphan",
    "git clean": "-e --exclude",
    "git clone": "-b -c -j -o -u --branch --config --depth --filter --jobs --origin --reference --shallow-since",
    "git commit": "-m -F -C -c --message --file --author",
    "git log": "-S -G -n --grep --author",
    "git merge": "-m -s -X --message",
    "git push": "-o --push-option",
    "git rebase": "-s -X -x --exec --onto",
    "git restore": "-s --source",
    "git stash": "-m --message",
    "git switch": "-c -C --create",
    "git tag": "-m --message",
    "git worktree": "-b -B",
    "gh": "-R -b -t --repo --body --title --search",
    "grep": "-e -f -m -A -B -C --regexp --exclude --exclude-dir --include",
    "rg": "-e -f -g -m -t -A -B -C --regexp --glob",
    "curl": "-H -X -d -o -u --data --header --request",
    "cp": "-t --target-directory",
    "mv": "-t --target-directory",
    "make": "-C -f",
    "perl": "-e -E -I -M",
    "pytest": "-k -m -n -p",
    "rsync": "-e --exclude --include",
    "sed": "-e -f --expression",
    **dict.fromkeys(("head", "tail"), "-n -c"),
    "sort": "-k -o -t",
    "task": "-d -t --dir --taskfile",
    "touch": "-d -r -t",
    "truncate": "-s -r",
}
# Spellings that mean the same.
_SYNONYMS = {
    "rm": "-r|-R|--recursive -f|--force",
    "chmod": "-R|--recursive",
    "curl": "-X|--request -k|--insecure",
    "git add": "-A|--all -f|--force -u|--update",
    "git branch": "-d|--delete -f|--force",
    "git checkout": "-f|--force",
    "git clean": "-f|--force -n|--dry-run",
    "git commit": "-n|--no-verify -a|--all -m|--message",
    "git push": "-f|--force -d|--delete -n|--dry-run",
    "git rebase": "-i|--interactive",
    "git restore": "-S|--staged -W|--worktree",
    "git switch": "-f|--force|--discard-changes -c|--create",
    "git tag": "-d|--delete -f|--force",
    "git worktree": "-f|--force",
    "docker compose": "-v|--volumes",
    "kubectl": "-n|--namespace -A|--all-namespaces",
    **dict.fromkeys(("npm", "pnpm", "bun"), "install|i -g|--global -D|--save-dev"),
}


class Arguments:
    def __init__(self, program: str, words: list[str]) -> None:
        self.program = program
        self.flags: set[str] = set()  # As written, without a value, and one by one from a bundle.
        self.values: list[tuple[str, str]] = []  # Each flag with the word that is, or may be, its value.
        self.operands: list[str] = []
        self.maybe_values: set[int] = set()  # Positions of the operands that may only be a flag's value.
        self.global_values = 0  # How many of `values` come before git's subcommand.
        self._take_a_value = _TAKE_A_VALUE.get(program, "").split()
        self._sort(words)
        self._synonyms = [
            group.split("|") for key in (program, self.subcommand) for group in _SYNONYMS.get(key, "").split()
        ]
        self._add_implied_flags()

    @property
    def subcommand(self) -> str:
        """The program and its first operand, such as `git push`."""
        return f"{self.program} {self.operands[0]}" if self.operands else ""

    @cached_property
    def text(self) -> str:
        """Every spelling of every argument, for ruling out a pattern with one search."""
        operands = (spelling for operand in self.operands for spelling in self.spellings(operand))
        return " ".join([*self.flags, *operands, *(value for _, value in self.values)])

    @property
    def rehearsal_flags(self) -> set[str]:
        """Those by which it does nothing. A program that isn't known may ignore `--dry-run`."""
        if self.program == "git":
            return self.flags & {"--help", "--dry-run", *(["-h"] if len(self.operands) == 1 else [])}
        is_publishing = self.program in ("npm", "pnpm", "bun", "cargo", "uv") and self.operands[:1] == ["publish"]
        return self.flags & (
            {"--help", "--dry-run"} if is_publishing and "--dry-run=false" not in self.flags else {"--help"}
        )

    def value(self, *flags: str) -> str | None:
        return next((value for flag, value in self.values if flag in flags), None)

    def spellings(self, word: str) -> list[str]:
        """The ways to write a flag or an operand that mean the same here."""
        if self.subcommand == "git push" and not word.startswith("-"):
            return [word, word.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/")]
        if self.program.startswith(("python", "node")) and self.operands[:1] == [word]:  # A script, by any path.
            return [word, word.rpartition("/")[2]]
        return next((group for group in self._synonyms if word in group), [word])

    def takes_subcommand(self, after: list[str]) -> bool:
        """Whether the operand that follows these subcommands is another."""
        if not after:
            return self.program not in _WITHOUT_SUBCOMMANDS
        return after[-1] in _GROUPS or (len(after) == 1 and self.program in _GROUPS and self.program != "pip")

    def _sort(self, words: list[str]) -> None:
        flag, needs_value, flags_ended = "", False, False
        for word in words:
            if needs_value:
                self.values.append((flag, word))
                flag, needs_value = "", False
            elif word == "--" and not flags_ended:
                self.flags.add(word)
                # A package script hands what follows to its own program, for which they are flags again.
                flag, flags_ended = "", self.program not in ("npm", "pnpm", "yarn", "bun", "cargo")
            elif word.startswith("-") and len(word) > 1 and not flags_ended:
                flag = self._add_flag(word)
                needs_value = flag in self._take_a_value
            else:
                self._add_operand(word, flag)
                flag = ""

    def _add_operand(self, word: str, flag: str) -> None:
        if flag:
            self.values.append((flag, word))
        follows_option = flag and self.program != "git" and flag not in _SWITCHES and not flag.startswith("--no-")
        if follows_option or word.startswith(("+", UNKNOWN)):  # `cargo +nightly clean`, `git $OPTIONS push`
            self.maybe_values.add(len(self.operands))
        self.operands.append(word)
        if self.program == "git" and len(self.operands) == 1:
            self.global_values = len(self.values)
            self._take_a_value = _TAKE_A_VALUE.get(self.subcommand, "").split()

    def _add_flag(self, word: str) -> str:
        """Records a flag or a bundle. Returns the flag that the next word may belong to, if any."""
        name, equals, value = word.partition("=")
        self.flags.update((word, name))
        if equals:
            self.values.append((name, value))
        if word.startswith("--") or self.program in _WITHOUT_BUNDLES:
            return "" if equals else word
        letters = word[1:9]
        for at, letter in enumerate(letters, 2):
            if not letter.isalnum():
                return ""
            self.flags.add(flag := f"-{letter}")
            if word[at:] and (flag in self._take_a_value or equals):  # Such as `-mtext` or `-Dname=value`.
                self.values.append((flag, word[at:]))
                return ""
        return flag

    def _add_implied_flags(self) -> None:
        if self.subcommand == "git push":
            self.flags.update(flag for word in self.operands if (flag := {"+": "-f", ":": "-d"}.get(word[:1])))
        if self.subcommand == "git checkout" and (len(self.operands) > 2 or self.operands[1:] == ["."]):
            self.flags.add("--")  # It restores files, whether or not it says where they begin.
        for group in self._synonyms:
            if not self.flags.isdisjoint(group):
                self.flags.update(group)
        if self.subcommand == "git branch" and {"-d", "-f"} <= self.flags:
            self.flags.add("-D")
