"""Cuts Markdown into sections and blocks. Agents read the source, so its text is kept as written, not as rendered."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from ledger.language.normalising import CJK

_CODE_SPAN = r"(?P<code>``[^\n]{1,500}?``|`[^`\n]{1,500}`)"
_HIDDEN_OR_TAG = re.compile(
    r"(?P<fence>^[ \t]*(?P<mark>```|~~~)[^`\n]*$.*?(?:^[ \t]*(?P=mark)|\Z))"
    rf"|{_CODE_SPAN}|(?P<comment><!--(?:(?!<!--).)*?-->)"
    r"|^[ \t]*<h(?P<level>[1-6])(?:[ \t][^<>\n]*)?>(?P<heading>[^\n]{1,500})</h[1-6]>[ \t]*$"
    r"|^[ \t]*<(?P<closing>/)?(?P<tag>[A-Za-z][\w-]*)(?P<attributes>[ \t][^<>\n]*)?>[ \t]*$",
    re.S | re.M,
)
LAYOUT_TAGS = (
    "a|b|i|u|p|br|hr|em|strong|img|div|span|sub|sup|kbd|pre|details|summary|picture|source|center|h[1-6]|ul|ol|li|"
    "table|thead|tbody|tr|td|th|samp|small|font|video"
)
# Not the stars of src/**/*.ts or **kwargs.
_BOLD = re.compile(rf"{_CODE_SPAN}|(?<![A-Za-z0-9/*\\])\*\*(?![\s/*])(?P<text>.{{1,500}}?)(?<![\s/*])\*\*(?![/*])")
_SELF_LINK = re.compile(r"\[(`?)([^\[\]`\n]{1,200})\1\]\((?:(?:\./)?\2|#[^()\s]{0,200})\)")
_ALERT = re.compile(r"\A\[!([A-Z]+)\]")
_SHELLS = {"", "sh", "bash", "zsh", "fish", "shell", "console", "shell-session", "powershell", "pwsh", "cmd", "text"}
_COMMAND = re.compile(r"(?!(?:import|from|def|class) )(?:[A-Z_]+=\S* +)*[a-z./~][\w./~+-]*(?: +[^=\s(]|$)")
_ENDED = re.compile(r"[.!?。！？][\"'”’)）*]*$")
_UNFINISHED = re.compile(r"(?:[,，、(（]|\b(?:a|an|the|and|or|of|with|than|is|are))$")
_OWN_MARK = re.compile(r"[•·●▪❌✅🚫⛔⚠✓✗]|-(?![-\s])[^a-z]|[(（]?\d+[、.)）](?!\d)")
# Narrower than this, a line was ended by its writer and not by an editor's margin.
_NARROWEST_MARGIN = 60


@dataclass(frozen=True)
class Block:
    """`kind` is text or code, or one that has `items`: list, steps, commands, or table (whose `text` is its header)."""

    kind: str
    text: str
    lines: tuple[int, int]
    items: tuple["Block", ...] = ()


@dataclass
class Section:
    """What stands between two headings. `headings` runs from the outermost to its own."""

    headings: tuple[Block, ...]
    blocks: list[Block] = field(default_factory=list)


def sections(text: str, *, indented_code: bool = False) -> list[Section]:
    """A document's sections. A lone top-level heading comes as a block of the kind `title`, others as `heading`."""
    # With `html` off, <Link> is text. With `inline` off, so are the underscores of __init__.py.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"])
    if not indented_code:
        parser.disable("code")
    tokens, lines = parser.parse(text), text.split("\n")
    for token in tokens:
        # The parser drops a row's last cells if another holds a `|`, as `string | null` does.
        if token.type == "tr_open" and token.map:
            token.meta["source"] = lines[token.map[0]]
    nodes = SyntaxTreeNode(tokens).children
    titled = sum(node.tag == "h1" for node in nodes) == 1
    starts = [place for place, node in enumerate(nodes) if node.type == "heading"]
    path: dict[str, Block] = {}
    found = []
    for start, end in pairwise([-1, *starts, len(nodes)]):
        if start >= 0:
            node = nodes[start]
            heading = Block("title" if titled and node.tag == "h1" else "heading", _inline(node), _lines(node))
            path = {tag: above for tag, above in path.items() if tag < node.tag} | {node.tag: heading}
        found.append(Section(tuple(one for one in path.values() if one.text), _blocks(nodes[start + 1 : end])))
    return found


def without_markup(text: str) -> tuple[str, list[Block]]:
    """The text without its comments, which come second. A tag such as <testing> on its own line becomes a heading."""
    comments = []
    closed = set(re.findall(r"</([\w-]+)>", text))
    line, counted = 1, 0

    def visible_part(match: re.Match[str]) -> str:
        nonlocal line, counted
        if match["comment"]:
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            comments.append(Block("text", match[0], (line, line)))
            return "\n" * match[0].count("\n")
        if match["heading"]:
            return "#" * int(match["level"]) + f" {match['heading']}"
        if match["tag"] and re.fullmatch(LAYOUT_TAGS, match["tag"]):
            return ""
        if match["tag"] in closed:
            name = match["tag"].replace("_", " ") + (match["attributes"] or "")
            return "######" if match["closing"] else f"###### {name}"
        return match[0]

    return _HIDDEN_OR_TAG.sub(visible_part, text), comments


def from_restructured_text(text: str) -> str:
    """Enough of reStructuredText as Markdown to read its prose, each line staying at its number."""
    levels: list[str] = []

    def heading(match: re.Match[str]) -> str:
        if match["mark"] not in levels:
            levels.append(match["mark"])
        level = min(levels.index(match["mark"]) + 1, 6)
        return "\n" * bool(match["over"]) + "#" * level + f" {match['title'].strip()}\n"

    def admonition(match: re.Match[str]) -> str:
        return f"{match[1].capitalize()}:" + re.sub(r"(?m)^[ \t]+(?=\S)", " ", match[2])

    text = re.sub(
        r"(?m)^(?P<over>[=~^*#+-]{3,}\n)?(?P<title>(?=.*\w).+)\n(?P<mark>[=~^*#+-])(?P=mark){2,} *$", heading, text
    )
    kinds = "warning|caution|danger|attention|important|note|tip|hint|error|admonition"
    text = re.sub(rf"(?mi)^ *\.\. ({kinds})::(.*(?:\n+[ \t]+.*)*)", admonition, text)
    text = re.sub(r"(?m)^ *(?:\.\. .*|:[\w -]+:(?: .*)?)$", "", text)
    text = re.sub(r"`([^`<]{1,200}?) ?<[^<>`]+>`__?|`([^`\n]+)`__?(?!\w)", lambda link: link[1] or link[2], text)
    return re.sub(r"(?m)::$", ":", text).replace("``", "`")


def written_out(block: Block) -> str:
    """A block as one text."""
    return join(block.kind, [item.text for item in block.items], lead_in=block.text) if block.items else block.text


def join(kind: str, items: Sequence[str], *, lead_in: str = "") -> str:
    """A list's items in a form that still shows where each ends once the lens has put them on one line."""
    if kind == "steps":
        body = "\n".join(items)
    elif len(items) > 1 and any(re.search("[;；\n]", item) for item in items):
        body = "\n".join(f"- {item}" for item in items)
    else:
        parted = (item if is_ended(item) or item.endswith((",", "，", "、")) else f"{item};" for item in items[:-1])
        body = run_on([*parted, *items[-1:]])
    return introduce(lead_in, body)


def introduce(lead_in: str, text: str) -> str:
    if lead_in and not is_ended(lead_in) and not lead_in.endswith((":", "：")):
        lead_in += "：" if re.search(f"[{CJK}]", lead_in) else ":"
    return run_on([lead_in, text])


def run_on(parts: Sequence[str]) -> str:
    """Parts with a space between them, except after full-width punctuation."""
    return "".join(part if part[-1] in "，。、；：！？" else f"{part} " for part in parts if part).rstrip(" ")


def is_ended(text: str) -> bool:
    return bool(_ENDED.search(text[-20:]))


def _blocks(nodes: Sequence[SyntaxTreeNode]) -> list[Block]:
    found: list[Block] = []
    for block in (block for node in nodes for block in _read(node)):
        last = found[-1] if found else None
        if last and last.kind == block.kind == "steps" and not block.items[0].text.startswith("1"):
            items = (*last.items, *block.items)
        elif last and last.kind in ("list", "steps") and block.kind != "text" and _continues(last, block):
            item = last.items[-1]
            text = introduce(item.text, written_out(block))
            items = (*last.items[:-1], Block("text", text, (item.lines[0], block.lines[1])))
        else:
            found.append(block)
            continue
        found[-1] = replace(last, items=items, lines=(last.lines[0], block.lines[1]))
    return found


def _continues(listing: Block, block: Block) -> bool:
    """Whether a block belongs to the list's last item, though its writer didn't indent it."""
    announced = listing.items[-1].text.endswith((":", "："))
    return block.kind != listing.kind and (announced or (listing.kind == "steps" and block.kind != "table"))


def _read(node: SyntaxTreeNode) -> Iterator[Block]:
    if node.type == "paragraph":
        yield from _paragraph(node)
    elif node.type == "heading":  # Inside a list or a quotation.
        yield Block("text", _inline(node), _lines(node))
    elif node.type == "blockquote":
        yield from _blocks(node.children)
    elif node.type in ("bullet_list", "ordered_list"):
        if items := tuple(item for child in node.children if (item := _item(child))):
            yield Block("list" if node.type == "bullet_list" else "steps", "", _lines(node), items)
    elif node.type == "table":
        header, *rows = (_row(row) for part in node.children for row in part.children)
        yield Block("table", header.text, _lines(node), tuple(rows)) if rows else header
    elif node.type in ("fence", "code_block") and node.content.strip():
        yield _code(node)


def _paragraph(node: SyntaxTreeNode) -> Iterator[Block]:
    """Wrapped prose is one block. Where each line says something of its own, each is a block."""
    lines = [line.strip() for line in _ALERT.sub(r"\1:", node.children[0].content).split("\n")]
    wraps = [_is_wrapped(line, following, lines) for line, following in pairwise(lines)]
    is_prose = sum(wraps) * 2 > len(wraps)
    starts = [0] + [
        number
        for number, wrapped in enumerate(wraps, 1)
        if not (wrapped or (is_prose and not _OWN_MARK.match(lines[number])))
    ]
    first = _lines(node)[0]
    found = [
        Block("text", _tidy(run_on(lines[start:end])), (first + start, first + end - 1))
        for start, end in pairwise([*starts, len(lines)])
    ]
    # Lines under one that ends in a colon are its list, up to the next such line.
    lead_ins = [place for place, block in enumerate(found) if block.text.endswith((":", "："))]
    yield from found[: lead_ins[0]] if lead_ins else found
    for start, end in pairwise([*lead_ins, len(found)]):
        yield found[start]
        if items := tuple(found[start + 1 : end]):
            yield Block("list", "", (items[0].lines[0], items[-1].lines[1]), items)


def _is_wrapped(line: str, following: str, paragraph: Sequence[str]) -> bool:
    if is_ended(line) or line.endswith((":", "：")) or _OWN_MARK.match(following):
        return False
    is_wide = len(line) + len(re.findall(f"[{CJK}]", line)) >= _NARROWEST_MARGIN
    punctuated = is_ended(paragraph[-1]) or paragraph[-1].endswith((":", "："))
    # A lower-case start shows a wrapped line only if the writer uses capitals elsewhere.
    mid_sentence = following[:1].islower() and not paragraph[0][:1].islower()
    return bool(_UNFINISHED.search(line[-20:])) or is_wide + punctuated + mid_sentence >= 2


def _item(node: SyntaxTreeNode) -> Block | None:
    parts: list[str] = []
    for block in _blocks(node.children):
        if parts and block.kind != "text":
            parts[-1] = introduce(parts[-1], written_out(block))
        else:
            parts.append(written_out(block))
    number = f"{node.info}{node.markup} " if node.info else ""
    return Block("text", number + run_on(parts), _lines(node)) if any(parts) else None


def _row(row: SyntaxTreeNode) -> Block:
    cells = row.meta["source"].lstrip("> \t").strip().removeprefix("|").removesuffix("|")
    return Block("text", _tidy(" ".join(cells.split())), _lines(row))


def _code(node: SyntaxTreeNode) -> Block:
    """Shell commands become a list, each with its comment. Anything else stays as it is."""
    source = node.content.strip("\n").rstrip()
    listing = Block("code", f"```\n{source}\n```" if "\n" in source or "`" in source else f"`{source}`", _lines(node))
    language = node.info.strip().lower()
    if language not in _SHELLS:
        return listing
    texts = []
    for stanza in re.split(r"\n\s*\n", re.sub(r" ?\\\n\s*", " ", source)):
        comments = []
        for line in filter(None, map(str.strip, stanza.split("\n"))):
            if line.startswith("#"):
                comments.append(line.lstrip("# "))
                continue
            # A `#` between quotes starts no comment.
            command, _, remark = (line, "", "") if re.search("[\"'].*#", line) else line.partition(" # ")
            command = command.removeprefix("$ ").strip()
            if not _COMMAND.match(command) or re.search(r"[{(:,]$|`|<<|; *(?:do|then)$", command):
                return listing
            # A comment on a line of its own stays in front, since it may be about the next few commands.
            texts.append(introduce(run_on(comments), f"`{command}`" + (f" ({remark.strip()})" if remark else "")))
            comments = []
        texts.append(run_on(comments))
    items = tuple(Block("text", text, listing.lines) for text in texts if text)
    return Block("commands", "", listing.lines, items) if items else listing


def _lines(node: SyntaxTreeNode) -> tuple[int, int]:
    start, end = node.map or (0, 1)
    return start + 1, end


def _inline(node: SyntaxTreeNode) -> str:
    return _tidy(" ".join(node.children[0].content.split("\n")))


def _tidy(text: str) -> str:
    """Without the marks that would only cost room: bold, and a link to where its text already points."""
    return _SELF_LINK.sub(r"\1\2\1", _BOLD.sub(lambda match: match["code"] or match["text"], text)).strip()
