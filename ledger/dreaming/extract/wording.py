"""The wordings by which the local extractor knows what a sentence is. Each is searched for in `typed(sentence)`."""

import re

from ledger.language.normalising import any_of, plain


def typed(text: str) -> str:
    """The form in which "Don’t" and "dont" are one word, without what is only mentioned in quotation marks."""
    return plain(re.sub(r'"[^"]{12,300}"|“[^“”]{6,300}”|「[^「」]{6,300}」', '""', text)).replace("'", "")


def _words(words: str) -> str:
    english = " ".join(word for word in words.split() if word.isascii())
    chinese = " ".join(word for word in words.split() if not word.isascii())
    return rf"(?:(?<![a-z0-9_-]){any_of(english)}(?![a-z0-9_-])|{any_of(chinese)})"


_CLAUSE = r"(?:^|[,;:] ?|\b(?:and|but|so|also|please|just) )"
_MUST = _words(
    "must always never dont do_not only use should has_to have_to prefer like want "
    "必须 务必 都 一律 不要 别 不能 不许 不准 不用 只用 只能 要 先 统一"
)

# It says of itself that it holds beyond the task.
STANDING = re.compile(
    _words("from_now_on from_here_on going_forward as_a_rule general_rule house_rule 从现在起 从现在开始 我们约定")
    + rf"|{_CLAUSE}(?:in (?:the )?future|in general|generally|next time)\b.*{_MUST}"
    + rf"|{_words('in_this_repo in_this_project in_this_codebase 本项目 这个项目 这个仓库 我们项目 我们团队')}"
    + rf".{{0,20}}{_words('always never we_dont we_use must 一律 统一 必须 禁止 不要 不用 只用 都用')}"
    + r"|\bwe (?:(?:should |must |can )?(?:always|never)|(?:dont|do not|only) (?:use|allow|commit|ship|do))\b"
    + r"|^(?:new )?rule:|^i (?:always |much |generally )?(?:prefer|like it when|cant stand)\b"
    + rf"|(?:^|[,:;。]|另外|还有|记得|请)(?:以后|今后|往后|下次).*{_MUST}|以后(?:都|必须|一律)|永远不|永远别"
    + r"|我们(?:从不|不用|只用|一律|统一)|^我(?:比较|更|一直)?(?:喜欢|习惯)|^我希望(?:每|所有|你以后)"
)
# It gives an order that only a rule would. In an opening prompt, that may be part of the task's brief.
ABSOLUTE = re.compile(
    rf"(?:{_CLAUSE}|\byou (?:should |must )|\bi told you,? (?:to )?)(?:always|never(?! mind)|(?:dont|do not) ever)"
    r" (?!\w+(?:ed|ing|[^s]s)\b)"
    rf"|{_CLAUSE}(?:stop|quit) \w+ing \w|^(?:whenever|every time|each time|when you)\b.*,"
    rf"|{_CLAUSE}we (?:already |all |cant |cannot )?use\b|\bthis (?:repo|project|codebase) (?:uses|is \w+ed with)"
    r"|^(?:dont|do not) .*, we\b|\bso (?:dont|do not)\b|\b(?:is|are)(?: not|nt) allowed\b"
    r"|\b(?:our|team) (?:convention|policy|rule)"
    r"|一律|禁止|严禁|不许|不准|别再|必须先|必须用|不能用|都(?:要|得|必须)?[用走写放]"
    r"|(?:^|,)每[次个].{0,20}都|说过.*(?:必须|不要|别|不能)"
    r"|我们(?:这边|团队)?都|规范是|约定是|规定"
)
# It forbids, and needs only one more word to say what.
BAN = re.compile("^" + _words("never 禁止 严禁 不许 不准"))
# The fact is what follows it.
REQUEST = re.compile(
    r"(?:please )?(?:(?:remember|keep in mind|for the record|for future reference|make a note|heads up|fyi)(?: this)?"
    r"(?: that |[,:] ?)|(?:remember|fyi) (?=(?:we|our|the|i) ))|请?(?:记住|记一下|记下来?|跟你说一下)[,:，： ]?",
    re.I,
)
DECISION = re.compile(
    r"\b(?:we|weve|i|ive)(?: have)? (?:decided|settled on|went with|chose|agreed)\b|^(?:agreed|decided|decision)[,:]"
    r"|^well (?:keep|use) .* because\b"
    r"|\b(?:lets|well|were) (?:go|going|stick|sticking|stay|staying) with\b|^(?:go|stick|stay|staying|going) with\b"
    r"|^[\w+#. -]{2,30} (?:it is|then)\W*$"
    r"|决定|^那就|^那用|那还是|(?:最终|最后|还是)就?(?:用|选)|^就用|定了"
)
# The options in a question about which way to go, and how an answer to it opens.
CHOICE = re.compile(r"(?:\S+ ){1,2}(?:or|vs)(?: \S+){1,3}(?=.*\?)|.{1,12}还是.{1,12}")
ASSENT = re.compile(_words("ok okay yes yeah right fine sure agreed use 好 好的 行 对 嗯 那 就 用 选 算了"))
# What an agent's summary says of how something behaves, or of why it is so.
LESSON = re.compile(
    _words(
        "silently gotcha quirk pitfall footgun undocumented by_default defaults_to unless ignores requires only "
        "must never always because otherwise turns_out instead_of rather_than decided chose cannot cant doesnt "
        "does_not needs "
        "静默 悄悄 坑 陷阱 默认 不支持 不会 只有 才会 才能 必须 不能 需要 否则 不然 因为 导致 决定 而不是"
    )
)
PROGRESS = re.compile(
    "^"
    + _words(
        "i ive ill im let_me now done added fixed updated changed removed renamed implemented wrote ran running "
        "refactored finished todo next attendees present agenda action_items "
        "已 完成 修复 修改 新增 添加 正在 接下来 下一步 待办 参会 出席 议程"
    )
    + r"|\b(?:tests?|build|ci) (?:now )?(?:pass|passes|passed|succeeded)\b|测试.{0,4}通过"
)
TEMPORARY = re.compile(
    _words(
        "for_now for_today this_once this_time this_one_time right_now temporarily yet today tomorrow tonight "
        "yesterday this_task this_pr this_session this_conversation 这次 本次 暂时 临时 先别 先不 今天 明天 昨天"
    )
    # A commit, a process, a temporary file or a numbered job.
    + r"|\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}\b|/tmp/\w|\b(?:pid|run|runner|job|build|pod)[ _=#-]{1,2}\d{3}"
)
DOUBT = re.compile(
    _words(
        "maybe perhaps might probably not_sure i_guess i_suspect i_wonder could_be havent_decided "
        "可能 也许 或许 估计 怀疑 不确定 没想好 好像 似乎 再说 考虑 再想想 没决定"
    )
)
QUESTION = re.compile(r"[?吗呢]\W*$|^(?:why|how|what|should|can|could|is|are|did)\b|为什么|怎么")
# It points at something that the fact would lack.
POINTER = re.compile(
    r"\b(?:this|that|these|those)\b(?! (?:repo|repository|project|codebase|team)\b)"
    r"|(?<!like )\bit\b(?! is\W*$)|(?<!from )\bhere\b|\b(?:new|other|same) ones?\b"
    r"|\b(?:its|them|they|above|below|option \w|the (?:first|second|third|latter|former))\b"
    r"|[这那](?!个?(?:项目|仓库)|就|用|还是)|它|上面|下面|方案|第[一二三\d]"
)
# Words that mark a rule or a decision, and name no subject.
MARKS = re.compile(
    _words(
        "from_now_on from_here_on going_forward always never ever again please remember decided agreed go_with "
        "do doing use make sure 以后 今后 一律 永远 必须 不要 记住 决定 那就"
    )
)
WITHDRAWAL = re.compile(
    "(?:sorry,? )?"
    + _words(
        "scratch_that forget_that forget_what_i_said ignore_that ignore_what_i_said take_that_back i_misspoke "
        "i_was_wrong i_mixed_up 当我没说 我收回 我说错了"
    )
)
SECOND_THOUGHT = re.compile(
    _words("actually on_second_thought changed_my_mind make_it make_that never_mind instead 算了 改成 改为 改用 改主意")
)
