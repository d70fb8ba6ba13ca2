"""Splits a shell script into its simple commands, in one pass and without running anything."""

import re
from collections.abc import Iterator

UNKNOWN = "\ufffd"  # Stands in a word for text that is known only when the script runs.
BREAK = "\0"  # Marks where an expansion splits a word in two.
MAX_NESTING = 8  # Of scripts in scripts. Subshells and substitutions nest without limit.
KEYWORDS = frozenset(("if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}", "coproc"))
_MAX_BRACE_WORDS = 16

# `re` compiles each on first use, and keeps it.
_EXPANSION = r"(?P<variable>\$(?:\w+|\{[^{}$`]*\}|[@*#?$!-]))|(?P<opening>\$\(|`)|(?P<escape>\\.)"
_QUOTED = rf'(?s)(?P<text>[^"\\$`]+)|{_EXPANSION}|(?P<other>.)'
_UNQUOTED = (
    r"""(?s)(?P<plain>[^\\'"`$;&|()<>#\n]{1,4096})|(?P<single>'[^']*'?)|(?P<ansi>\$'(?:[^'\\]|\\.)*'?)"""
    r"|(?P<substitution>[<>]\()|(?P<redirect><<[<-]?|&>>?|[<>]&|>[>|]?|<>?)|(?P<separator>;;&?|;&|&&|\|[|&]?|[;&\n])"
    rf"|{_EXPANSION}|(?P<other>.)"
)
_DELIMITER = r"""[ \t]*((?:[^\s;&|<>()'"\\]|'[^'\n]{0,99}'|"[^"\n]{0,99}"|\\.){0,99})"""


class Command:
    """A simple command: its words without their quotes, its redirects, and its input where the script shows it."""

    __slots__ = ("appends", "piped_from", "reads", "stdin", "words", "writes")

    def __init__(self, words: list[str], stdin: str = "") -> None:
        self.words = words
        self.stdin = stdin
        self.reads: list[str] = []
        self.writes: list[str] = []
        self.appends = False
        self.piped_from: Command | None = None

    def output(self) -> str:
        """What it would print, for the few programs whose words say so. Otherwise empty."""
        program, *rest = self.words or [""]
        if program == "echo":
            return unescape(" ".join(rest[1:])) if rest[:1] in (["-e"], ["-n"]) else " ".join(rest)
        if program == "printf" and rest:
            return "\n".join(rest[1:]) if rest[0] in ("%s", "%s\\n") else unescape(" ".join(rest))
        if program == "which" or self.words[:2] == ["command", "-v"]:
            return self.words[-1]
        if program == "ls":  # A wildcard stands for the names that it would find.
            operands = [word for word in rest if word[:1] != "-"]
            return " ".join(word for word in operands if "*" in word) if operands else "*"
        if program == "find":
            return found_by(rest)
        if program == "dirname" and rest:
            return f"{rest[-1]}/.."
        if program == "mktemp":
            return f"/tmp/{UNKNOWN}"
        return self.stdin if program == "tee" or (program == "cat" and rest in ([], ["-"])) else ""


# Yielded around the commands of a subshell, whose `cd` ends with it.
ENTER, LEAVE = Command([]), Command([])


class Context:
    """What a script shares with the scripts inside it."""

    def __init__(self, steps: int) -> None:
        self.steps = steps  # How much more may be read. One step is about one word or operator.
        self.unread: list[str] = []  # What was left when the steps ran out.
        self.variables: dict[str, str] = {}  # The caller fills these in as commands are yielded.


class _Level:
    """The state of reading inside one pair of brackets or backticks."""

    def __init__(self, opener: str, is_data: bool = False) -> None:
        self.opener = opener
        self.is_data = is_data  # Arithmetic or an array, whose words are not commands.
        self.command = Command([])
        self.last: Command | None = None
        self.word: list[str] = []
        self.redirect = ""  # The operator that waits for this word.
        self.in_quotes = False
        self.has_braces = False  # Outside quotes, in this word.
        self.in_case_pattern = False


def found_by(arguments: list[str]) -> str:
    """A path that stands for what `find` would give."""
    start = arguments[0] if arguments and not arguments[0].startswith("-") else "."
    if "-prune" in arguments:  # What comes before it is left out.
        arguments = arguments[arguments.index("-prune") :]
    tests = zip(["", *arguments], arguments, arguments[1:], strict=False)
    names = (name for before, test, name in tests if test in ("-name", "-iname") and before not in ("!", "-not"))
    return f"{start}/{next(names, UNKNOWN)}"[:256]


def _without_braces(word: str) -> list[str]:
    """The words that `{a,b}` stands for."""
    words = [word]
    while len(words) < _MAX_BRACE_WORDS and (group := re.search(r"\{([^{}]*,[^{}]*)\}", words[0])):
        words = [each.replace(group[0], choice, 1) for each in words for choice in group[1].split(",")]
    return words


def unescape(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\t", "\t").replace("\\'", "'")


def read(script: str, context: Context, nesting: int = 0) -> Iterator[Command]:
    """The commands in the order that they would start. Any text is accepted: what is left open closes at the end."""
    return _Reader(script, context, nesting).commands()


class _Reader:
    def __init__(self, text: str, context: Context, nesting: int, is_document: bool = False) -> None:
        self.text = text
        self.context = context
        self.nesting = nesting
        self.at = 0
        self.level = _Level("document" if is_document else "", is_document)
        self.level.in_quotes = is_document
        self.outer: list[_Level] = []
        self.finished: list[Command] = []
        self.documents: list[tuple[Command, str, str]] = []  # Here-documents that start on the next line.

    def commands(self) -> Iterator[Command]:
        unquoted, context = re.compile(_UNQUOTED).match, self.context
        while context.steps > 0:
            token = (re.compile(_QUOTED).match if self.level.in_quotes else unquoted)(self.text, self.at)
            if not token:
                break
            self.at = token.end()
            context.steps -= 1
            getattr(self, f"_on_{token.lastgroup}")(token[0])
            if self.finished and not self.documents:
                yield from self._hand_over()
        if self.at < len(self.text) and self.level.opener != "document":
            level = self.level
            begun = [word for word in level.command.words[:8] if " " not in word]
            begun.append('"' if level.in_quotes else "".join(level.word[-1:]))
            context.unread.append(" ".join(begun) + self.text[self.at :])
            level.command, level.word = Command([]), []
        while self.outer:
            self._close()
        self._end_command()
        yield from self._hand_over()

    def _hand_over(self) -> list[Command]:
        commands, self.finished = self.finished, []
        for command in commands:
            if command.piped_from and not command.stdin:
                command.stdin = command.piped_from.output()
            command.piped_from = None
        return commands

    def _on_plain(self, text: str) -> None:
        words = text.replace("\t", " ").split(" ")
        self.context.steps -= len(words) - 1
        for is_new, word in enumerate(words):
            if is_new:
                self._end_word()
            if word:
                self.level.word.append(word)
                self.level.has_braces |= "{" in word

    def _on_text(self, text: str) -> None:
        self.level.word.append(text)

    def _on_single(self, text: str) -> None:
        self.level.word.append(text[1:].removesuffix("'"))

    def _on_ansi(self, text: str) -> None:
        self.level.word.append(unescape(text[2:-1]))

    def _on_escape(self, text: str) -> None:
        if text != "\\\n":
            keeps_backslash = self.level.in_quotes and text[1] not in '"\\$`'
            self.level.word.append(text if keeps_backslash else text[1])

    def _on_variable(self, text: str) -> None:
        name, _, default = text.strip("${}").partition(":-")
        name = name.partition(":?")[0].removesuffix("%/").removesuffix("[@]")
        self._expand(self.context.variables.get(name, default.strip("\"'") or UNKNOWN))

    def _expand(self, value: str) -> None:
        self.context.steps -= len(value) // 8  # Or `a=$a$a`, repeated, would fill the memory.
        word = self.level.word
        stays_whole = self.level.in_quotes or (word and word[0].endswith("="))
        word.append(value if stays_whole else BREAK.join(value.split()))

    def _on_opening(self, text: str) -> None:
        if text == "`" == self.level.opener and not self.level.in_quotes:
            self._close()
        else:
            self._open(text, is_data=text == "$(" and self._starts_arithmetic())

    def _on_substitution(self, text: str) -> None:
        self._open(text)

    def _on_other(self, text: str) -> None:
        level = self.level
        if text == '"' and level.opener != "document":
            level.in_quotes = not level.in_quotes
            level.word.append("")
        elif level.in_quotes:
            level.word.append(text)
        elif text == "#" and not level.word and level.opener != "arithmetic":
            end = self.text.find("\n", self.at)
            self.at = end if end >= 0 else len(self.text)
        elif text in "()" and self._in_test():
            self._end_word()
        elif text == "(":
            self._on_left_bracket()
        elif text == ")":
            self._end_command()
            if level.in_case_pattern:
                level.in_case_pattern = False
            elif self.outer:
                self._close()
        else:
            level.word.append(text)

    def _on_left_bracket(self) -> None:
        level = self.level
        if level.in_case_pattern or level.command.words[:1] == ["case"]:
            return
        if self.text.startswith(")", self.at):  # Names a function, whose body is read as if it ran.
            self.at += 1
            level.command, level.word = Command([]), []
        elif level.opener == "arithmetic" or self._starts_arithmetic():
            self._open("arithmetic", is_data=True)
        elif level.word and "".join(level.word) not in KEYWORDS:
            self._open("array", is_data=True)
        else:
            self._end_command()
            self._open("(")

    def _starts_arithmetic(self) -> bool:
        # Two brackets may also open two subshells, as in `((cd web && make) || true)`.
        ahead = self.text[self.at : self.at + 40]
        return ahead.startswith("(") and not re.match(r"\(+ *[\w./-]+ +-*[A-Za-z./]", ahead)

    def _in_test(self) -> bool:
        """Whether this is inside `[[ ]]`, where operators only compare."""
        words = self.level.command.words
        return bool(words) and words[0] == "[[" and "]]" not in (words[-1], *self.level.word[-1:])

    def _on_redirect(self, text: str) -> None:
        level = self.level
        if len(level.word) == 1 and level.word[0].isdigit():
            level.word = []
        self._end_word()
        if level.is_data or self._in_test():
            return
        if text not in ("<<", "<<-"):
            level.redirect = text
        elif delimiter := re.compile(_DELIMITER).match(self.text, self.at):
            self.at = delimiter.end()
            self.documents.append((level.command, text, delimiter[1]))

    def _on_separator(self, text: str) -> None:
        level = self.level
        self._end_word()
        if text in ("&&", "||", "|") and self._in_test():
            return
        if text != "\n" or level.command.words or not level.command.piped_from:
            self._end_command()
        if text in ("|", "|&"):
            level.command.piped_from = level.last
        elif text in (";;", ";&", ";;&") and not level.is_data:
            level.in_case_pattern = True
        elif text == "\n" and self.documents:
            self._read_documents()

    def _read_documents(self) -> None:
        documents, self.documents = self.documents, []
        for command, operator, delimiter in documents:
            if self.context.steps <= 0:
                break
            self.context.steps -= 50  # Compiling a pattern costs about as much.
            name = re.sub(r"""['"\\]""", "", delimiter)
            indent, closer = r"\t*" if operator == "<<-" else "", r"(?=\)|$)" if self.outer else "$"
            end = re.compile(f"(?m)^{indent}{re.escape(name)}{closer}").search(self.text, self.at)
            body = command.stdin = self.text[self.at : end.start() if end else None]
            self.at = end.end() + self.text.startswith("\n", end.end()) if end else len(self.text)
            if name == delimiter and ("$(" in body or "`" in body) and self.nesting < MAX_NESTING:
                self.context.steps -= len(body) // 100
                self.finished += _Reader(body, self.context, self.nesting + 1, is_document=True).commands()

    def _open(self, opener: str, is_data: bool = False) -> None:
        self.context.steps -= 2
        self.outer.append(self.level)
        self.level = _Level("arithmetic" if is_data and opener == "$(" else opener, is_data)
        self.finished.append(ENTER)

    def _close(self) -> None:
        self._end_command()
        inner, self.level = self.level, self.outer.pop()
        self.finished.append(LEAVE)
        if inner.opener == "(":
            self.level.last = inner.last
        elif inner.opener == "array":
            self.level.word.append(BREAK.join(inner.last.words) if inner.last else "")
        elif inner.opener == "<(":
            self.level.command.piped_from = inner.last
            self.level.word.append("/dev/stdin")
        elif inner.last and not inner.is_data:
            self._expand(self._place_printed(inner.last.words) or inner.last.output().strip() or UNKNOWN)

    def _place_printed(self, words: list[str]) -> str:
        variables = self.context.variables
        if words[:-1] in (["realpath"], ["readlink", "-f"]):
            path = words[-1]
        elif words[:2] == ["git", "-C"] and words[3:] == ["rev-parse", "--show-toplevel"]:
            path = words[2]
        else:
            return variables.get(f"$({' '.join(words)})", "")
        return path if path.startswith(("/", "~", UNKNOWN)) else f"{variables.get('PWD')}/{path}"

    def _end_word(self) -> None:
        level = self.level
        if not level.word:
            return
        word, level.word = "".join(level.word), []
        redirect, level.redirect = level.redirect, ""
        has_braces, level.has_braces = level.has_braces, False
        command = level.command
        if redirect == "<<<":
            command.stdin = word
        elif redirect == "<":
            command.reads.append(word)
        elif redirect:
            if not (redirect.endswith("&") and (word.isdigit() or word == "-")):
                command.writes.append(word)
                command.appends |= redirect.endswith(">>")
        elif command.words[:1] == ["function"] or (word == "{" and command.words[:1] == ["time"]):
            command.words.clear()
        elif BREAK in word and not word.partition("=")[0].isidentifier():
            command.words += word.split(BREAK)
        elif has_braces and command.words and len(word) < 256:
            command.words += (words := _without_braces(word))
            self.context.steps -= len(words)
        elif command.words or word not in KEYWORDS:
            command.words.append(word)

    def _end_command(self) -> None:
        self._end_word()
        level = self.level
        command, level.redirect = level.command, ""
        if not (command.words or command.writes or command.reads or command.piped_from or self.documents):
            return
        self.context.steps -= 3
        level.command = Command([])
        first = command.words[0] if command.words else ""
        if first in ("case", "esac") and not level.is_data:
            level.in_case_pattern = first == "case" and command.words[-1] != "esac"
            command.words = []
        elif level.in_case_pattern:
            return
        level.last = command
        if not level.is_data and (command.words or command.writes or command.reads):
            self.finished.append(command)
