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
    "必须 务必 都 一律 不要 别 不能 不许 不准 不用 只用 只能 要 先 统一 记得"
)

_FROM_TODAY = (
    r"(?:(?:starting|as of|effective) (?:from )?(?:now|today)|from today(?: on)?|从(?:今天|现在)(?:起|开始)|即日起)"
)
_IN_PROJECT = _words(
    "in_this_repo in_this_repository in_this_project in_this_codebase in_our_codebase on_this_project on_this_team "
    "本项目 这个项目 本仓库 这个仓库 我们项目 我们团队"
)
_RULE = r"(?:rule|convention|policy)"

# Words that make it last beyond the task: a time, a place, a team's habit, or calling it a rule.
STANDING = re.compile(
    _words("from_now_on from_here_on from_this_point_on henceforth as_a_rule general_rule house_rule 我们约定")
    + r"|\b(?:going|moving) forward\b(?! (?:with|to)\b)"
    + rf"|{_CLAUSE}(?:in (?:the )?future|in general|generally|next time)\b.*{_MUST}"
    + rf"|{_CLAUSE}{_FROM_TODAY}.*(?:{_MUST}|\b(?:all|every|no)\b)|^原则上.*(?:{_MUST}|不[写放做加])"
    + rf"|{_IN_PROJECT}.{{0,20}}{_words('always never we_dont we_use must 一律 统一 必须 禁止 不要 不用 只用 都用')}"
    + rf"|\b(?:must|should) (?:always|never|not)\b.* {_IN_PROJECT}"
    + r"|\bwe (?:(?:should |must |can )?(?:always|never)(?! (?:get|got|had|did|saw|made|\w+[^e]ed)\b)"
    + r"|(?:dont|do not|only) (?:use|allow|commit|ship|do))\b"
    + rf"|^(?:(?:new|one|my|project|standing) )?{_RULE}:|^the {_RULE} (?:here )?is(?: that| to|:)"
    + r"|^(?:(?:[定立]一?[个条]|新)?(?:规矩|约定)|(?:团队|项目)(?:规则|规范|约定)):"
    + r"|^i (?:always |much |generally )?(?:prefer|like it when|cant stand)\b"
    + rf"|(?:^|[,:;。]|另外|还有|记得|请|你|我们)(?:以后|今后|往后|下次).*{_MUST}|以后(?:都|必须|一律)|永远不|永远别"
    + r"|^今后|任何(?:时候|情况下)都?(?:不要|不能|不许|别|必须)"
    + r"|我们(?:从来?不|不用|只用|一律|统一)|^我(?:比较|更|一直)?(?:喜欢|习惯)|^我希望(?:每|所有|你以后)"
)
# It sets a rule if the rest is an order, and otherwise only says when something happens.
LATER = re.compile(rf"(?:in (?:the )?future|next time(?: you\b[^,]*)?|{_FROM_TODAY}(?=,)|以后),? ?")
# It gives an order that only a rule would. In an opening prompt, that may be part of the task's brief.
ABSOLUTE = re.compile(
    rf"(?:{_CLAUSE}|\byou (?:should |must )|\bi told you,? (?:to )?"
    r"|\b(?:remember|like you|want you) to |\bsure you (?=always))"
    r"(?:always|never(?! mind)|(?:dont|do not) ever) (?!(?:\w+(?:ed|ing|[^s]s)|the|an?)\b)"
    r"|^under no circumstances"
    rf"|{_CLAUSE}(?:stop|quit) \w+ing \w|^(?:whenever|every time|each time|when you)\b.*,"
    rf"|{_CLAUSE}we (?:already |all |cant |cannot )?use\b|\bthis (?:repo|project|codebase) (?:uses|is \w+ed with)"
    r"|^(?:dont|do not) .*, we\b|\bso (?:dont|do not)\b|\b(?:is|are)(?: not|nt) allowed\b"
    r"|\b(?:our|team) (?:convention|policy|rule)"
    r"|一律|禁止|严禁|不许|不准|别再|必须先|必须用|不能用|绝对?不[能要许]|都(?:要|得|必须)?[用走写放]|统一[使采]?用"
    r"|(?:^|,)(?:每[次个].{0,20}都(?![会是没不报])|凡是.{0,20}(?:都[要得]|必须))|说过.*(?:必须|不要|别|不能)"
    r"|我们(?:这边|团队)?都|规范是|约定是|规定"
)
# It forbids, and needs only one more word to say what.
BAN = re.compile("^" + _words("never 禁止 严禁 不许 不准"))
# The fact is what follows it. It is matched against the sentence folded in place, apostrophes and all.
REQUEST = re.compile(
    r"(?:please )?(?:(?:remember|(?:keep|bear)(?: this)? in mind|(?:don'?t|do not|never) forget|make a note"
    r"|(?:note|write) (?:this )?down|(?:save|add|store|put)(?: this)? (?:to|in) (?:your )?memory"
    r"|for the record|for future reference|(?:note )?for (?:the future|next time)|heads up|fyi)(?: this)?"
    r"(?: that |[,:] ?)|(?:remember|fyi) (?=(?:we|our|the|i) ))"
    r"|(?:请|请你|你要|帮我)?(?:记住(?!密码|了)|记着(?!呢)"
    r"|记一下|记下来?|牢记|切记|跟你说一下|别忘了(?=.*是))[,: ]?"
)
DECISION = re.compile(
    r"\b(?:we|weve|i|ive)(?: have)? (?:decided|settled on|went with|chose|agreed)\b"
    r"|^(?:(?:its|thats|final|the) )?(?:agreed|decided|settled|decision)[,:]"
    r"|^well (?:keep|use) .* because\b|\b(?:lets|well|were) standardi[sz](?:e|ing) on\b"
    r"|\b(?:lets|well|were) (?:go|going|stick|sticking|stay|staying) with\b|^(?:go|stick|stay|staying|going) with\b"
    r"|^[\w+#. -]{2,30} (?:it is|then)\W*$"
    r"|决定(?!的|了?[。!]?$)|^那就|^那用|那还是|(?:最终|最后|还是)就?(?:用|选)|^就用|定了"
    r"|^结论[:是].*(?:采用|选|统一)|(?<!你)(?:确定|敲定|拍板)[采使]?用(?![户的])"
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
        "for_now for_today this_once this_time this_one_time right_now temporarily yet tomorrow tonight "
        "yesterday this_task this_pr this_session this_conversation 这次 本次 暂时 临时 先别 先不 明天 昨天"
    )
    + rf"|^(?!.*{_FROM_TODAY}).*{_words('today 今天')}"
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
    r"\b(?:this|these|those)\b(?! (?:repo|repository|project|codebase|team|point)\b)"
    r"|(?<!\bis )(?<!decided )(?<!agreed )\bthat\b"
    r"|(?<!like )\bit\b(?! is\W*$)|(?<!from )\bhere\b(?! is\b)|\b(?:new|other|same) ones?\b"
    r"|\b(?:its(?! decided| settled| agreed)|them|they|above|below)\b"
    r"|\b(?:option \w|the (?:first|second|third|latter|former))\b"
    r"|[这那](?!个?(?:项目|仓库)|就|用|还是)|它|新的|上面|下面|方案|第[一二三\d]"
)
# Words that mark a rule or a decision, and name no subject.
MARKS = re.compile(
    _words(
        "from_now_on from_here_on going_forward moving_forward next_time future starting today rule decision "
        "always never ever again please remember decided agreed go_with do doing use make sure "
        "以后 今后 往后 下次 一律 统一 永远 绝对 必须 不要 不能 记住 决定 结论 那就"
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
