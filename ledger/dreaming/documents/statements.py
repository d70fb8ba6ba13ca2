"""Turns a document into statements that each read on their own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from flaremo_common.credentials import MASK, mask_credentials
from flaremo_common.instruction_files import FILES, is_readme, locate
from flaremo_common.limits import CONTENT_CHARS
from flaremo_common.text import fingerprint
from ledger.dreaming.documents import headings, markdown, readme, scope
from ledger.dreaming.documents.markdown import Block, Section, introduce, is_ended, run_on, written_out
from ledger.dreaming.extract.base import Candidate, Extraction, Skipped
from ledger.dreaming.extract.cleaning import without_our_blocks
from ledger.gate import mood
from ledger.language.normalising import has_chinese, plain
from ledger.language.sentences import sentences, word_count
from ledger.vocabulary import Origin

# Things are put together up to this length. Numbered steps and paragraphs stay whole for as long as a fact holds them.
LONGEST_GROUP = 900
LONGEST_STATEMENT = CONTENT_CHARS - 800
LONGEST_LEAD_IN = 300
# A longer code listing is stored for recall, since in the lens it would crowd out rules.
LONGEST_LISTING_SHOWN = 300

_REFERS_BACK = re.compile(
    r"(?:it(?! is (?:important|recommended|required))|its|they|their|this(?! (?:project|repo|codebase|file|package))|"
    r"that|these|those|so|otherwise|instead|however|but|then|because|if (?:so|not|it)|for (?:example|instance)|e\.g|"
    r"in (?:that|this) case|doing so|why|how to apply)\b|"
    r"它|这[会将样是些]|否则|不然|因此|所以|因为|但|例如|比如|然后|原因"
)
# An import, or the sentence with which Claude Code's `/init` opens every file.
_ABOUT_THE_FILE = re.compile(
    r"(?:@\S+\.\w+(?: |$))+|this file provides guidance to .{1,80} when working with (?:code in )?this repository\."
)


def read_document(text: str, name: str = "", reach: scope.Reach | None = None) -> Extraction:
    """Every part of the text ends up in a candidate or as skipped, with the reason. `reach` is an importer's."""
    fields, source = scope.front_matter(_prepared(text))
    in_readme, is_rst = is_readme(name), name.lower().endswith(".rst")
    body, comments = markdown.without_markup(markdown.from_restructured_text(source) if is_rst else source)
    skipped = [Skipped(comment.text, "comment", comment.lines[0]) for comment in comments]
    sections = markdown.sections(body, indented_code=in_readme or is_rst)
    if in_readme:
        found = [one for section in sections for one in _from_readme(section, skipped)]
    else:
        # AGENTS.md is titled after the project, and a file such as rules/testing.md after its subject.
        place = locate(name)
        found = _from_instructions(sections, skipped, with_title=not place or place[1] >= len(FILES))
        # A description mostly says what the file is about, but some rule files have their rule there.
        description = " ".join(fields.get("description", "").lstrip(">|-").split()).strip("\"'")
        if description and (not found or headings.forbids(description)):
            found = [*_labelled([Block("text", description, (1, 1))], names=[]), *found]
    own = scope.reach_of(name, fields)
    reach = reach if reach and own == scope.Reach() else own
    return _extraction(found, skipped, source, Origin.ON_REQUEST if reach.on_request else Origin.SEEDED, reach.paths)


def read_memory(text: str) -> Extraction:
    """Another agent already chose these, so a short entry stays whole. Entries end at a line holding only §."""
    fields, source = scope.front_matter(_prepared(text))
    lines = markdown.without_markup(source)[0].split("\n")
    ends = [number for number, line in enumerate(lines) if line.strip() == "§"]
    topic = Block("heading", fields.get("name", "").strip("\"'").replace("_", " "), (1, 1))
    found: list[Block] = []
    skipped: list[Skipped] = []
    for before, end in pairwise([-1, *ends, len(lines)]):
        sections = [one for one in markdown.sections("\n".join(lines[before + 1 : end])) if one.blocks]
        if len(sections) == 1 and _is_one_memory(blocks := sections[0].blocks):
            whole = run_on([_with_full_stop(written_out(block)) for block in blocks])
            sections[0].blocks = [_spanning(blocks, whole)]
        elif topic.text:
            sections = [Section(one.headings or (topic,), one.blocks) for one in sections]
        for one in _from_instructions(sections, skipped, with_title=False):
            found.append(Block("text", one.text, (one.lines[0] + before + 1, one.lines[1] + before + 1)))
    return _extraction(found, skipped, source, Origin.WRITTEN, ())


def _prepared(text: str) -> str:
    # Text pasted from a web page or a terminal: Markdown sees no list after a hard space or a colour code.
    text = re.sub(r"\A\ufeff|\x1b\[[0-9;]*m", "", text).replace("\xa0", " ").replace("\u3000", " ")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return without_our_blocks(text)


def _is_one_memory(blocks: Sequence[Block]) -> bool:
    return blocks[0].kind == "text" and sum(len(written_out(block)) for block in blocks) <= LONGEST_GROUP


def _with_full_stop(text: str) -> str:
    return text if is_ended(text) or text.endswith((":", "：")) else text + ("。" if has_chinese(text) else ".")


def _from_instructions(sections: Sequence[Section], skipped: list[Skipped], *, with_title: bool) -> list[Block]:
    """Nothing is judged unimportant: whoever wrote the file chose every line of it for an agent."""
    found = []
    with_body = {heading for section in sections for heading in section.headings[:-1]}
    with_body |= {section.headings[-1] for section in sections if section.blocks and section.headings}
    for section in sections:
        for heading in section.headings[-1:]:
            # Some files write each rule as a heading, or as a comment that starts with `#`.
            is_alone = heading not in with_body and word_count(heading.text) >= 2
            if is_alone or len(heading.text) > headings.LONGEST_HEADING:
                found += _labelled([heading], headings.subjects(section.headings[:-1], with_title=False))
        blocks = []
        for block in section.blocks:
            if block.kind == "text" and _ABOUT_THE_FILE.fullmatch(plain(block.text)):
                skipped.append(Skipped(block.text, "boilerplate", block.lines[0]))
            else:
                blocks.append(block)
        names = headings.subjects(section.headings, with_title=with_title)
        found += _labelled(_grouped(_with_lead_ins(blocks)), names)
    return found


def _from_readme(section: Section, skipped: list[Skipped]) -> list[Block]:
    readers = readme.audience(section.headings)

    def needed(parts: Sequence[Block], kind: str) -> list[Block]:
        kept = []
        for part in parts:
            shown = part.text if kind == "commands" else readme.as_shown(part.text)
            if kind != "code" and MASK not in shown and readme.is_needed(shown, kind, readers):
                kept.append(replace(part, text=shown))
            else:
                reason = "code" if kind == "code" else "credential" if MASK in shown else "boilerplate"
                skipped.append(Skipped(shown or part.text, reason, part.lines[0]))
        return kept

    pairs: list[tuple[Block | None, Block]] = []
    for lead_in, block in _with_lead_ins(section.blocks):
        if lead_in and block.kind in ("commands", "code"):
            # "Run the tests with:" would make an order of the command.
            pairs += [(None, part) for part in needed(_sentences(lead_in), "text")]
            lead_in = None
        if not block.items:
            whole = _spanning([lead_in, block], introduce(lead_in.text, block.text)) if lead_in else block
            pairs += [(None, one) for one in needed([whole] if block.kind == "code" else _sentences(whole), block.kind)]
        elif lead_in and readme.is_a_pitch(lead_in.text, readers):
            skipped.append(Skipped(introduce(lead_in.text, written_out(block)), "boilerplate", lead_in.lines[0]))
        elif items := needed(block.items, block.kind):
            shown = lead_in and replace(lead_in, text=(sentences(readme.as_shown(lead_in.text)) or [""])[-1])
            pairs.append((shown, replace(block, items=tuple(items))))
    shown_headings = [replace(heading, text=readme.as_shown(heading.text)) for heading in section.headings]
    return _labelled(_grouped(pairs), headings.subjects(shown_headings, with_title=False))


def _sentences(block: Block) -> list[Block]:
    """A paragraph's sentences, each with those after it that refer back to it."""
    groups: list[list[str]] = []
    for sentence in sentences(block.text):
        if groups and _REFERS_BACK.match(plain(sentence)):
            groups[-1].append(sentence)
        else:
            groups.append([sentence])
    return [replace(block, text=run_on(group)) for group in groups]


def _with_lead_ins(blocks: Sequence[Block]) -> list[tuple[Block | None, Block]]:
    """Each block with the paragraph that introduces it, if one does."""
    pairs: list[tuple[Block | None, Block]] = []
    for block in blocks:
        outer, last = pairs[-1] if pairs else (None, None)
        if (
            last
            and last.kind == "text"
            and _introduces(last.text, block)
            and (not outer or last.text.endswith((":", "：")))
        ):
            pairs[-1] = (_spanning([outer, last], introduce(outer.text, last.text)) if outer else last, block)
        else:
            pairs.append((None, block))
    return pairs


def _introduces(text: str, block: Block) -> bool:
    if text.endswith((":", "：")):
        return True
    return block.kind != "text" and (block.kind in ("steps", "commands", "code") or not is_ended(text))


def _grouped(pairs: Sequence[tuple[Block | None, Block]]) -> list[Block]:
    """Joins each block with its lead-in. The items of a plain list stay separate, unless a lead-in joins them."""
    found: list[Block] = []
    for lead_in, block in pairs:
        if lead_in and (len(lead_in.text) > LONGEST_LEAD_IN or _is_long_listing(block)):
            # It may hold a rule, so it is a statement too. What it introduces needs only its last sentence.
            *before, last = sentences(lead_in.text) or [""]
            if _is_long_listing(block) or len(last) > LONGEST_LEAD_IN:
                found.append(lead_in)
            else:
                found.append(replace(lead_in, text=run_on(before)))
            lead_in = replace(lead_in, text=last[-LONGEST_LEAD_IN:])
        if block.kind == "list" and not lead_in:
            found += [replace(item, kind="item") for item in block.items]
        elif block.kind == "list" and lead_in and _are_rules(block.items, [lead_in.text]):
            found += [replace(item, kind="text", text=introduce(lead_in.text, item.text)) for item in block.items]
        elif not lead_in and block.kind == "text" and found and _is_sequel(block, found[-1]):
            found[-1] = _spanning([found[-1], block], markdown.join("list", [found[-1].text, block.text]))
        else:
            found += _introduced(lead_in, block)
    return found


def _are_rules(items: Sequence[Block], labels: Sequence[str]) -> bool:
    """Rules stay apart however short they are, so that each is accepted, guarded and reworded by itself."""
    plain_orders = sum(mood.is_beyond_doubt(mood.cues(item.text)) for item in items)
    return any(map(headings.makes_rules, labels)) or 2 * plain_orders >= len(items)


def _is_long_listing(block: Block) -> bool:
    return block.kind == "code" and len(block.text) > LONGEST_LISTING_SHOWN


def _is_sequel(block: Block, last: Block) -> bool:
    fits = last.kind == "text" and len(last.text + block.text) <= LONGEST_GROUP
    return fits and bool(_REFERS_BACK.match(plain(block.text)))


def _introduced(lead_in: Block | None, block: Block) -> Iterator[Block]:
    """A block after its lead-in. A list too long for one statement is cut between items, and each part introduced."""
    kind = "listing" if _is_long_listing(block) else "text"
    longest = LONGEST_STATEMENT - LONGEST_LEAD_IN if block.kind == "steps" else LONGEST_GROUP
    groups = _groups(block.items, longest) if block.items else [[block]]
    for group in groups:
        text = written_out(replace(block, items=tuple(group))) if block.items else block.text
        spanned = [lead_in, *group] if lead_in and group is groups[0] else group
        yield replace(_spanning(spanned, introduce(lead_in.text if lead_in else "", text)), kind=kind)


def _labelled(thoughts: Sequence[Block], names: Sequence[str]) -> list[Block]:
    """Each under its headings. Short items share one statement where the headings would take a third of the room."""
    runs: list[list[Block]] = []
    for thought in thoughts:
        if runs and thought.kind == runs[-1][-1].kind == "item":
            runs[-1].append(thought)
        else:
            runs.append([thought])
    found = []
    for run in runs:
        repeated = sum(len(headings.label(names, one.text)) + len(": ") for one in run)
        is_costly = bool(names) and repeated * 2 > sum(len(one.text) for one in run)
        for group in _groups(run, LONGEST_GROUP if is_costly and not _are_rules(run, names) else 0):
            for text in _within_limit(markdown.join("list", [one.text for one in group])):
                label = headings.label(names, text if len(group) == 1 else "")[-2 * headings.LONGEST_HEADING :]
                found.append(replace(_spanning(group, introduce(label, text)), kind=group[0].kind))
    return found


def _groups(items: Sequence[Block], longest: int) -> list[list[Block]]:
    groups: list[list[Block]] = []
    size = 0
    for item in items:
        size += len(item.text) + len("\n- ")
        if not groups or size > longest:
            groups.append([])
            size = len(item.text)
        groups[-1].append(item)
    return groups


def _within_limit(text: str) -> Iterator[str]:
    """Text too long for one fact is cut at a line, else a sentence, else a word."""
    start = 0
    while len(text) - start > LONGEST_STATEMENT:
        window = text[start : start + LONGEST_STATEMENT]
        cuts = (window.rfind(mark, LONGEST_STATEMENT // 2) + 1 for mark in ("\n", "。", ". ", " "))
        size = next(filter(None, cuts), LONGEST_STATEMENT)
        yield window[:size].strip()
        start += size
    yield text[start:].strip()


def _spanning(blocks: Sequence[Block], text: str) -> Block:
    return Block("text", text, (blocks[0].lines[0], blocks[-1].lines[1]))


def _extraction(
    statements: Sequence[Block], skipped: list[Skipped], source: str, origin: str, paths: tuple[str, ...]
) -> Extraction:
    lines = source.split("\n")
    found: dict[str, Candidate] = {}
    for statement in statements:
        first, last = statement.lines
        while last > first and not lines[last - 1].strip():
            last -= 1
        # A heading such as "Password" can make a credential of the line below it, which would be refused whole.
        content = mask_credentials(statement.text)
        if not re.search(r"\w", content):
            skipped.append(Skipped(content, "fragment", first))
        elif (mark := fingerprint(content)) in found:
            skipped.append(Skipped(content, "repeat", first))
        else:
            quote = "\n".join(line[:CONTENT_CHARS] for line in lines[first - 1 : last][:200]).strip()[:CONTENT_CHARS]
            how = Origin.ON_REQUEST if statement.kind == "listing" else origin
            found[mark] = Candidate(content, (quote,), lines=(first, last), paths=paths, origin=how)
    return Extraction(list(found.values()), sorted(skipped, key=lambda one: one.line or 0))
