"""Timely recall: when to bring up a fact unasked. `flaremo_cli.memory.timely` decides which, and usually none."""

import re
from collections.abc import Sequence
from pathlib import Path

from flaremo_cli.errors import CliError
from flaremo_cli.guards import store
from flaremo_cli.hooks import arrivals, capture, deadline, tool_calls
from flaremo_cli.hooks.block import REMINDER_HEADING
from flaremo_cli.hooks.conversation import Conversation
from flaremo_cli.hooks.payload import subagent
from flaremo_cli.hooks.state import State
from flaremo_cli.hooks.tool_results import Result
from flaremo_cli.local import activity, config, files
from flaremo_cli.memory import switches
from flaremo_cli.repo.project import Project, detect
from flaremo_cli.terminal.messages import tr
from flaremo_common import globs, limits
from flaremo_common.guards.disk import Disk
from flaremo_common.guards.matching import Call, touched_files

MOMENTS = ("error", "file", "prompt", "correction", "subagent")
PROMPTS_BETWEEN_NUDGES = 5
MAX_FILES_A_CALL = 20
_TOUCHED_KEPT = 2000
_WRITES = r"\s(?:remember|checkpoint|forget|guard)\s"

_CORRECTION = (
    r"(?i)^\W*(?:(?:no|nope|wrong|stop)\s*[,.!:—-]"
    r"(?!\s*(?:thanks?|that['’]?s (?:fine|ok|all)|it['’]?s fine|go (?:ahead|on)|carry on|keep going|all good"
    r"|looks? (?:good|fine|great)|that works|you['’]?re right|nothing\b))"
    r"|no no\b|(?:please )?(?:don['’]?t|do not|never|stop \w+ing)\b"
    # Set phrases that forbid nothing, and a speaker who has left out "I".
    r"(?! (?:mind|worry|bother|know|care|think|remember|understand|get it|see|seen|heard|been|had|have|need|thought)\b)"
    r"(?! stop\W*(?:$|keep|go|continue)))"
    r"|\b(?:that['’]?s|that is|this is) (?:wrong|not (?:right|correct|how|what))|\bnot what I (?:asked|meant|want)"
    r"|\bI (?:already |just )?(?:told you|said|asked you)\b|\bwhy (?:did|are|do) you\b|\bhow many times\b"
    r"|\byou (?:should(?:n['’]t| not| never| always| have)|forgot|keep \w+ing|must (?:not|never|always))"
    r"|\b(?:from now on|going forward|next time|in (?:the )?future,)|\bwe (?:don['’]t|do not|never|always) \w+"
    r"|\buse \S+,? not \S"
    r"|^\W*(?:不对(?!称|外)|不是(?!很|太|问题|什么|必须)|错了(?!也)|不要(?!紧|急|了|担心)|不行(?!的话|就|也)"
    r"|别(?![的人名处称急]|担心|客气|着急|太?[介在]意|停(?!\w)|管[了它]))"
    r"|(?:说|讲|强调)(?:过|了(?:多少|几))|你(?:怎么)?又|[搞弄写用]错了|不是让你|谁让你"
    r"|(?:以后|今后|下次)(?:都|请|一律|统一|别|不要|记得|要)|(?:不要|别)再|而不是|我们(?:不用|从不|一律)"
)


def settings_path() -> Path:
    return config.home() / "timely.json"


def is_on(moment: str) -> bool:
    return files.read_json(settings_path()).get(moment) is not False


def switch(on: bool, moments: list[str]) -> None:
    files.write_json(settings_path(), files.read_json(settings_path()) | dict.fromkeys(moments, on), durable=True)


def at_prompt(conversation: Conversation, prompt: str) -> str:
    """Hear the person's message, bring the guards up to date, and return what to give the model with it."""
    if prompt.lstrip().startswith(REMINDER_HEADING):  # Some harnesses send our reminder back as a prompt.
        return ""
    was_off_the_record = conversation.state.off_the_record
    conversation.hear(prompt)
    conversation.refresh_guards()
    if conversation.is_off:
        return conversation.guard_notice()
    if conversation.state.off_the_record and not was_off_the_record:
        return "\n".join(filter(None, [_off_the_record_notice(), conversation.guard_notice()]))
    words = capture.clean(prompt)
    is_private = conversation.state.off_the_record or capture.is_private(prompt)
    is_heard = not (conversation.headless or is_private) and is_on("correction")
    corrects = is_heard and bool(re.search(_CORRECTION, words[: limits.CORRECTION_CHARS]))
    facts = ""
    if words and is_on("prompt"):
        facts = _cue(conversation, conversation.project, "prompt", text=words, correction=corrects)
    nudge = _nudge(conversation) if corrects else ""
    return "\n".join(filter(None, [facts, nudge, conversation.guard_notice()]))


def after_tool(conversation: Conversation, payload: dict) -> str:
    """What to give the model with a tool's result: a new repository's rules, pitfalls, or a new file's facts."""
    call = tool_calls.ToolCall(payload, conversation.harness)
    if re.search(_WRITES, call.command) and not subagent(payload):  # A subagent's write is its parent's.
        activity.claim_command(conversation.id, call.command, conversation.state.started_at)
    try:
        kept = store.last_known()
        here = _project_of(call.folder, conversation.state, kept) if kept else None
    except CliError:  # `pre-tool` reports it.
        kept = here = None
    if kept and (rules := arrivals.rules_on_arrival(conversation, call, kept)):
        return rules
    facts = ""
    if is_on("error") and (error := Result(payload).error_of(call.command)):
        facts = _cue(conversation, here or conversation.project, "error", text=error, command=call.command)
    if not facts and kept and here and (paths := _new_files(conversation, call, here, kept.paths(here))):
        facts = _cue(conversation, here, "file", paths=paths)
    return "\n".join(filter(None, [facts, conversation.guard_notice()]))


def at_subagent_start(conversation: Conversation) -> str:
    return conversation.rules() if is_on("subagent") else ""


def _off_the_record_notice() -> str:
    """The phrase may have been matched by mistake, so the agent must tell the person what it caused."""
    return capture.NUDGE_HEADING + tr(
        " This conversation is now off the record: FlareMo takes back what it captured and what you saved with the "
        "`flaremo` command, and captures no more. Tell the user so. Facts that they have already approved stay. "
        "Don't `remember` or `checkpoint` anything more unless they ask.",
        "这段对话已不留记录：FlareMo 会撤回已采集的内容和你用 `flaremo` 命令保存的内容，之后也不再采集。"
        "请告诉用户。用户已经采纳的记忆仍会保留。"
        "除非用户要求，不要再用 `remember` 或 `checkpoint` 保存其中的任何内容。",
    )


def _project_of(folder: str, state: State, kept: store.Kept) -> Project:
    """The folder's project or, in a folder that has none, such as /tmp, the conversation's."""
    here = detect(cwd=folder)
    around = (Project(key, root) for key, root in here.within.items())
    if opened := next((each for each in (here, *around) if kept.paths(each) is not None), None):
        return opened
    is_apart = not state.project_key or (here.repository and not here.root.is_relative_to(state.project_root))
    return here if is_apart else Project(state.project_key, Path(state.project_root))


def _new_files(conversation: Conversation, call: tool_calls.ToolCall, here: Project, known: list | None) -> list[str]:
    """The files that it touches for the first time, among the `known` globs and files that facts are about."""
    if not (known and is_on("file")):
        return []
    root = here.root.as_posix()
    touched = touched_files(Call(call.script, call.changes, call.cwd, root, reads=call.reads, disk=Disk()))
    touched = touched[:MAX_FILES_A_CALL]
    fresh = [path for path in touched if path not in conversation.state.touched]
    covered = [path for path in fresh if any(globs.covers(glob, path) for glob in known)]
    conversation.state.touched = [*conversation.state.touched, *covered][-_TOUCHED_KEPT:]
    return covered


def _cue(
    conversation: Conversation,
    here: Project,
    moment: str,
    text: str = "",
    command: str = "",
    paths: Sequence[str] = (),
    correction: bool = False,
) -> str:
    from flaremo_cli.memory import timely  # Most tool calls bring nothing up, and these are slow to import.
    from flaremo_cli.remote.client import Client

    # Without a state, the same facts would come every time.
    if not conversation.keeps_state or not switches.memory_is_on(here):
        return ""
    # With capture off, nothing that was typed or printed leaves the machine, so the snapshot answers.
    is_private = conversation.state.off_the_record or (moment == "error" and conversation.state.answering_private)
    stays_here = is_private or not capture.is_on(here)
    # An agent that has run into a pitfall overlooked it when it was given before.
    known = conversation.state.given if moment == "error" else conversation.state.in_lens + conversation.state.given
    try:
        block, ids = timely.cue(
            Client(),
            here,
            agent=conversation.harness,
            moment=moment,
            text=text,
            command=command,
            paths=paths,
            first=moment == "prompt" and conversation.state.prompts == 1,
            correction=correction,
            loaded=conversation.state.loaded,
            exclude=known,
            timeout=0 if text and stays_here else deadline.left(deadline.NETWORK),
        )
    except CliError:  # A bad address or token is reported when the conversation starts.
        return ""
    (conversation.state.given if moment == "error" else conversation.state.in_lens).extend(ids)
    return block


def _nudge(conversation: Conversation) -> str:
    from flaremo_cli.install import launcher

    prompts, last = conversation.state.prompts, conversation.state.nudged_at
    if not conversation.keeps_state or (last and prompts - last < PROMPTS_BETWEEN_NUDGES):
        return ""
    conversation.state.nudged_at = prompts
    command = f'{launcher.name_for_agents()} remember --agent {conversation.harness} "…"'
    return capture.NUDGE_HEADING + tr(
        f" If this message corrects you with a lasting rule, save it as one sentence: `{command}`, adding "
        "`--guard-command` or `--guard-edit` if a command or an edit would break it.",
        f"如果这条消息是在纠正你，而且是长期有效的规矩，请用一句话保存：`{command}`；"
        "若某条命令或某处修改会违反它，加上 `--guard-command` 或 `--guard-edit`。",
    )
