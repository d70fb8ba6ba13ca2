"""Whether a stored error appears in a command's output, whatever its numbers, ids and paths.

Both are cut into the words that a program prints every time, and the details that change from run to run. The words
must be the same. A detail counts only where it is what tells two errors apart, as a status or a missing file is.
A relative path is usually what an error is about, and an absolute or temporary one only where it happened.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from flaremo_common.text import without_colour

_PART = r"[\w.@~%+=$-]"
# Without a folder, only its ending tells a file from a name such as `os.path`. A manifest or a header is left a word,
# since which one it is tells errors apart.
_ENDINGS = "c|cc|cpp|go|rs|py|rb|sh|[cm]?js|tsx?|jsx|java|php|sql|csv|zip|t?gz|png|jpg|pdf"
_PIECE = re.compile(
    rf"""
    (?P<date>\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),?\ )?(?:\d\d?[ /-])?
        (?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[ /-]+\d+)
    | (?P<shell>(?<!{_PART})(?:/[a-z]+)*/bin/(?=[a-z]{{0,2}}sh:\ ) | (?<=:\ )line\ \d+(?=:))
    | (?P<status>(?i:\b(?P<label>status|code|errno|error|signal|exit|sqlstate|http(?:/[\d.]+)?))
        [ :=(\[]{{1,3}}(?P<number>-?\d{{1,5}})(?![\w-]|[.:]\d))
    | (?P<url>\b[a-z][a-z+]{{1,15}}://(?P<host>[\w.:@-]*)[^\s'"<>)]*)
    | (?P<location>(?<!{_PART})(?:[A-Za-z]:)?[\w.@~%+=$/\\-]{{1,400}}\.[A-Za-z]{{1,6}}
        (?:(?::\d+)+|\(\d+,\ ?\d+\)|:\[\d+,\d+\]|(?="?[,:]?\ (?:on\ )?line\ \d)))
    | (?P<path>(?<!{_PART})(?:[A-Za-z]:)?{_PART}*+(?:[/\\]++{_PART}++)+/?
        | (?<!{_PART})\w[\w.-]{{0,100}}\.(?:{_ENDINGS})(?![\w(-]|\.\w|\ is\ not\ a))
    | (?P<amount>\d+(?:[.,]\d+){{0,4}}\ ?(?:[kKMGT]i?B|bytes?|[mnµ]?s|secs?|(?:milli)?seconds?|minutes?)(?![\w-]))
    | (?P<word>[A-Za-z0-9]+(?:[-_]+[A-Za-z0-9]+)*)
    """,
    re.VERBOSE | re.ASCII,
)
# A path from the root, whose folders may have letters of any script, and spaces as in "my work" or "Ann Marie Smith".
_IN_A_NAME = r"[^\x00-\x20/\\'\"`:;,<>|*?\u2000-\u206f\u3000-\u303f\uff00-\uff65]"
_FOLDER = rf"{_IN_A_NAME}++(?:(?:\ (?![a-z]){_IN_A_NAME}++){{1,5}}|\ {_IN_A_NAME}++)?"
_ROOTED_PATH = re.compile(
    rf"(?:(?<![A-Za-z0-9_/\\])|(?<=\b[A-Za-z]:))[/\\]++(?:{_FOLDER}[/\\]++){{1,40}}+(?:{_FOLDER}(?=['\"`’]))?"
)
_OTHER_LETTER = re.compile(r"[^\W\x00-\x7f]")
# What stands for a part that the writer left out: `...`, `<id>` or `{name}`.
_GAP = re.compile(r"\n|\.{3,}|…|(?<![A-Za-z0-9>])<[\w -]{1,20}>|(?<![A-Za-z0-9$])\{\w{1,20}\}")
# Stack frames and quoted source, which depend on where the error was met.
_FRAMES = re.compile(
    r'(?m)^[ \t]*File ".*(?:\n {4}.*)*|^[ \t]*(?:Traceback \(|-->|>? ?\d* +\|).*|^[ \t]+at \S.*|^E {2,}'
)
_CODE = re.compile(r"[A-Z]{1,6}-?\d{3,5}|0x[cC8][0-9a-fA-F]{7}")
# psycopg2 and h5py; Int32Array and minifyReleaseWithR8
_NAME_WITH_A_NUMBER = re.compile(r"(?!tmp|[a-f\d]{5,}$)(?:[A-Z]?[a-z]+|[A-Z]+)\d{1,2}[a-z]*")
_WORDS_WITH_A_NUMBER = re.compile(r"(?=.*[A-Z][a-z]{3})(?!.*[A-Z][a-z]?[A-Z])[A-Za-z]{3,}\d{1,3}(?:[A-Z][a-z]{2,})*")
_REST_OF_AN_ID = re.compile(r"(?i)[a-f]+|[^aeiou]+")
_RANDOM_LETTERS = re.compile(r"[a-f]{7,}|tmp[a-z_]{6,8}|(?=.{8})[a-z]{0,3}(?:[A-Z]+[a-z]{1,2}){3,}[A-Z]*")
_TEMPORARY = re.compile(r"(?i)(?:^|/)\.?(?:te?mp(?!lates?/)[^/]*|var/folders)/")
# A program chose its folder, but not its name: /tmp/x7Yq/dist/index.js.
_NAMED_IN_A_FOLDER = re.compile(r"(?<!/tmp)(?<!/Temp)(?<!/T)/[a-z_.-]+\.[a-z]+$")
_OPTION = re.compile(r"-*([A-Za-z][\w-]*)=")
_QUOTED_NAME = re.compile(r"""(?<=['"`‘])[A-Za-z][A-Za-z_:.-]{0,100}\d?(?=['"`’])""")
# A refused connection to one of these and to another are different troubles.
_SERVICE_PORTS = frozenset({"1433", "2375", "3306", "5432", "5672", "6379", "9092", "9200", "11211", "27017"})
_ONLY_SAYS_IT_FAILED = frozenset(
    "a an build code command err error exception exit exited fail failed failure fatal non occurred process returned "  # noqa: SIM905
    "statu test the warning with zero".split()
)
_STOCK_WORDS = _ONLY_SAYS_IT_FAILED | frozenset(
    "acce be can cannot could create denied directory doe eacce enoent eperm errno exist file filenotfounderror find "  # noqa: SIM905
    "for found from import in is load missing mkdir module no not of on open operation or oserror path permission "
    "permissionerror permitted read resolve stat such t to unable write".split()
)
_BEFORE_A_PLACE = frozenset({"at", "from", "in"})
# With fewer words of its own than this, an error is told from others by its code, or its file wherever that is.
_DISTINCTIVE_WORDS = 2
_CONTEXT_CHARS = 1000


class _Wording:
    """`details` holds what stood between the words, by its kind and the number of words before it."""

    def __init__(self, text: str) -> None:
        self.words: list[str] = []
        self.details: dict[tuple[str, int], str] = {}
        # The places between two words of one name, as in `auth_user`.
        self.joints: set[int] = set()
        # The parts of each file's path, and the places of the paths that the error is about.
        self.paths: dict[int, list[str]] = {}
        self.subjects: set[int] = set()
        end = 0
        for piece in _PIECE.finditer(text):
            self.words += _OTHER_LETTER.findall(text[end : piece.start()].lower())
            if piece["word"] and (name := _QUOTED_NAME.match(text, piece.start())) and not _has_id(name[0]):
                self._note("name", re.sub(r"\d", "0", name[0]))
            self._add(piece)
            end = piece.end()
        self.words += _OTHER_LETTER.findall(text[end:].lower())

    def _add(self, piece: re.Match[str]) -> None:
        if piece["status"]:
            self.words += _fixed_words(piece["label"].partition("/")[0])
            self._note("status", piece["number"])
        elif piece["url"]:
            for name in re.split("[.:]", piece["host"].rpartition("@")[2]):
                self._add_word(name)
        elif piece["path"]:
            option = _OPTION.match(piece["path"])
            self.words += _fixed_words(option[1]) if option else []
            path = piece["path"][option.end() if option else 0 :].replace("\\", "/").rstrip("./")
            if self._is_subject(path, piece.string[piece.end() : piece.end() + 1]):
                self.subjects.add(len(self.words))
            self._add_path(path)
        elif piece["word"]:
            self._add_word(piece["word"])

    def _is_subject(self, path: str, following: str) -> bool:
        """Even a relative path is only a place in "conflict in a.py", "a.sh: Illegal option" and "FAIL a.ts"."""
        if re.match(r"[/~$%]|[A-Za-z]:/", path) or _TEMPORARY.search(path):
            return False
        is_heading = following == ":" or (following.strip() == "" and _ONLY_SAYS_IT_FAILED.issuperset(self.words))
        return not is_heading and _BEFORE_A_PLACE.isdisjoint(self.words[-1:])

    def _add_word(self, word: str) -> None:
        if _CODE.fullmatch(word):
            self._note("code", word.lower())
        elif word in _SERVICE_PORTS:
            self._note("port", word)
        elif word != "localhost":
            start = len(self.words)
            self.words += _fixed_words(word)
            if len(self.words) > start + 1 and not _has_id(word):
                self.joints.update(range(start + 1, len(self.words)))

    def _add_path(self, path: str) -> None:
        name = path.rpartition("/")[2]
        if _TEMPORARY.search(path):
            self._note("temporary", name.rpartition(".")[2] if "." in name else "")
            if _NAMED_IN_A_FOLDER.search(path) and not _has_id(name):
                self._note("named", "")
        elif not (re.match(r"[./~]|[A-Za-z]:/", path) or re.search(r"\.[A-Za-z]\w*$", name)):
            # Not a file, but a name such as linux/arm64 or @scope/package.
            self.words += [word for part in re.split("[/.@]", path) for word in _fixed_words(part)]
            return
        parts = [" ".join(word for bit in part.split(".") for word in _fixed_words(bit)) for part in path.split("/")]
        self.paths.setdefault(len(self.words), [*filter(None, parts[:-1]), parts[-1]])
        self._note("file", parts[-1])

    def _note(self, kind: str, value: str) -> None:
        self.details.setdefault((kind, len(self.words)), value)


class _Line(_Wording):
    """A line of a stored error."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        # A name whose rest is an id or a gap, as in `job_<id>`, may go on in any way.
        self._is_open = text.startswith(("-", "_")) or bool(re.search(r"[-_](?:\w*\d[\w-]*)?\W{0,3}$", text[-100:]))

    def is_in(self, output: "Output", *, is_distinctive: bool) -> bool:
        if not all(word in output.lowered for word in self.words):
            return False
        for other in output.around(max(self.words, key=len)):
            starts = (n for n, word in enumerate(other.words) if word == self.words[0])
            same = (n for n in starts if other.words[n : n + len(self.words)] == self.words)
            if any(self._agrees(other, start, is_distinctive) for start in same):
                return True
        return False

    def _agrees(self, other: _Wording, start: int, is_distinctive: bool) -> bool:
        if not self._is_open and other.joints & {start, start + len(self.words)}:
            return False
        subject = min((place for kind, place in self.details if kind == "file"), default=None)
        if subject and self.words[subject - 1] in _BEFORE_A_PLACE and any(kind == "name" for kind, _ in self.details):
            subject = None  # "Can't resolve 'fs' in src/cart" is about the name.
        if subject in self.subjects and subject in self.paths:
            # Either may be counted from a folder further up.
            ours, theirs = self.paths[subject], other.paths.get(start + subject, [""])
            if ours[-len(theirs) :] != theirs[-len(ours) :]:
                return False
        for (kind, place), value in self.details.items():
            found = other.details.get((kind, start + place))
            if found == value:
                continue
            if kind == "status" or (kind in ("port", "name") and found) or (kind == "code" and not is_distinctive):
                return False
            if kind == "file" and place == subject and not is_distinctive:
                suffix = self.details.get(("temporary", place))
                if suffix is None or suffix != other.details.get(("temporary", start + place)):
                    return False
                if ("named", place) in self.details and ("named", start + place) in other.details:
                    return False
        return True


class Output:
    """What a command printed. Only the parts near a stored error's words are cut up, so it may be long."""

    def __init__(self, text: str) -> None:
        self._text = without_colour(text).replace("İ", "I")  # The one letter that is longer in lower case.
        self.lowered = self._text.lower()
        self._parts: dict[int, list[_Wording]] = {}

    def around(self, word: str) -> Iterator[_Wording]:
        place = self.lowered.find(word)
        while place >= 0:
            start = place - place % _CONTEXT_CHARS
            if start not in self._parts:
                part = self._text[max(start - _CONTEXT_CHARS, 0) : start + 2 * _CONTEXT_CHARS]
                # A space or a Chinese word may end a path or be part of it, so the output is read both ways.
                self._parts[start] = list(map(_Wording, {part, _with_whole_paths(part)}))
            yield from self._parts[start]
            place = self.lowered.find(word, start + _CONTEXT_CHARS)

    def has(self, error: str) -> bool:
        lines = _lines(error)
        is_distinctive = len({word for line in lines for word in line.words} - _STOCK_WORDS) >= _DISTINCTIVE_WORDS
        return is_recognisable(error) and all(line.is_in(self, is_distinctive=is_distinctive) for line in lines)


def is_recognisable(error: str) -> bool:
    """False for a text such as "Error: exit code 1", which any failure may print."""
    return any(
        not _ONLY_SAYS_IT_FAILED.issuperset(line.words) or not {"1", "2"}.issuperset(line.details.values())
        for line in _lines(error)
    )


def found_in(output: str, errors: Iterable[str]) -> list[str]:
    """The errors that the output has, the fullest first."""
    printed = Output(output)
    return sorted(filter(printed.has, set(errors)), key=lambda error: (-len(error), error))


def _with_whole_paths(text: str) -> str:
    """The text with each path from the root as one run of ASCII."""
    return _ROOTED_PATH.sub(lambda path: re.sub(r"(?a)[^\w.@~%+=$/\\-]", _in_letters, path[0]), text)


def _in_letters(char: re.Match[str]) -> str:
    """ASCII letters that stand for it, so that two names stay different."""
    return "".join(chr(ord("g") + int(digit, 16)) for digit in f"{ord(char[0]):x}")


@lru_cache(maxsize=4096)
def _lines(error: str) -> tuple[_Line, ...]:
    lines = map(_Line, _GAP.split(_with_whole_paths(_FRAMES.sub("", error).strip() or error)))
    return tuple(line for line in lines if line.words)


def _has_id(name: str) -> bool:
    return len(_fixed_words(re.sub("[:.]", "_", name))) <= len(re.findall("[-_:.]+", name))


def _fixed_words(name: str) -> list[str]:
    """The parts of a name such as `web-7d9f8-xkqzp` that are no id, without a version or a plural's s."""
    words, follows_an_id = [], False
    for place, part in enumerate(re.split("[-_]+", name)):
        if part.isalpha():
            is_id = bool(_RANDOM_LETTERS.fullmatch(part) or (follows_an_id and _REST_OF_AN_ID.fullmatch(part)))
        else:
            is_id = not (_WORDS_WITH_A_NUMBER.fullmatch(part) or (not place and _NAME_WITH_A_NUMBER.fullmatch(part)))
        follows_an_id = is_id
        if not is_id:
            word = part.lower().rstrip("0123456789")
            words.append(word.rstrip("s") if len(word) > 3 and word.strip("s") else word)
    return words
