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


_CLAUSE = r"(?:^|[,;:] ?|\b(?:and|but|so|also|please|pls|plz|just|btw) )"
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
_RULE = r"(?:rule(?: of thumb)?|convention|policy)"
_RULE_IN_CHINESE = r"(?:团队|项目|我们的?)?(?:规矩|约定|规则|规范|规定|原则)"
# What comes up in every task, unlike the rows and buttons of one feature.
_ROUTINE = r"(?:pr|pull request|commit|commit message|branch name|release|migration)"
_ROUTINE_IN_CHINESE = r"(?:(?<![a-z])(?:pr|mr|commit)(?![a-z])|提交的?(?:信息|代码|之?前)|分支名|发版)"

# Words that make it last beyond the task: a time, a place, a team's habit, no exceptions, or calling it a rule.
STANDING = re.compile(
    _words("from_now_on from_here_on from_this_point_on henceforth as_a_rule general_rule house_rule 我们约定")
    + r"|\b(?:going|moving) forward\b(?! (?:with|to)\b)"
    + rf"|{_CLAUSE}(?:in (?:the )?future|in general|generally|next time(?! the| it))\b.*{_MUST}"
    + rf"|(?:{_CLAUSE}|(?=从)){_FROM_TODAY}.*(?:{_MUST}|\b(?:all|every|no)\b)|^原则上.*(?:{_MUST}|不[写放做加])"
    + rf"|{_IN_PROJECT}.{{0,20}}{_words('always never we_dont we_use must 一律 统一 必须 禁止 不要 不用 只用 都用')}"
    + rf"|\b(?:must|should) (?:always|never|not)\b.* {_IN_PROJECT}"
    + r"|\bwe (?:(?:should |must |can )?(?:always|never)(?! (?:get|got|had|did|saw|made|\w+[^e]ed)\b)"
    + r"|(?:dont|do not|only) (?:deploy|ship|do|want to use))\b"
    + rf"|^(?:(?:new|one|my|our|project|team|standing|ground) )?{_RULE}(?: (?:for|in) [\w ]{{3,20}})?:"
    + rf"|^(?:the |our )?{_RULE} (?:here )?is(?: that| to|:)"
    + rf"|, (?:thats|its|this is) (?:our|the|a)(?: team)? {_RULE}\W*$"
    + rf"|^(?:[定立加]一?[个条]|新|(?=规矩|约定|团队|项目)){_RULE_IN_CHINESE}:|这是{_RULE_IN_CHINESE}"
    + r"|, ?(?:ever|no exceptions)\s*(?:[.!]|$)|^(?:i )?(?:dont|do not)\b.*\bin (?:the )?future\W*$"
    + r"|没有例外|(?:以后|今后)也(?:是|一样)|\bonly (?:in|for) this (?:repo|project)"
    + r"|^i (?:always |much |generally )?(?:prefer|like it when|cant stand)\b"
    + rf"|(?:^|[,:;。]|另外|还有|记得|请|你|我们)(?:以后|今后|往后|下次).*{_MUST}|以后(?:都|必须|一律)"
    + r"|永远(?:不[要能许用准]|别)|^(?:后续|之后)新.*(?:都|必须|一律)"
    + r"|^今后|任何(?:时候|情况下)都?(?:不要|不能|不许|别|必须)"
    + r"|[我咱]们(?:统一|不再(?:支持|使?用|维护))|^我(?:比较|更|一直)?(?:喜欢|习惯)|^我希望(?:每|所有|你以后)"
)
# It sets a rule if the rest is an order, and otherwise only says when something happens.
LATER = re.compile(rf"(?:in (?:the )?future|next time(?: you\b[^,]*)?|{_FROM_TODAY}(?=,)|以后),? ?")
# It gives an order that only a rule would. In an opening prompt, that may be part of the task's brief.
ABSOLUTE = re.compile(
    rf"(?:{_CLAUSE}|\byou (?:should |must )|\bi told you,? (?:to )?"
    r"|\b(?:remember|like you|want you|sure) to |\bsure you (?=always))"
    r"(?:always|never(?! mind)|(?:dont|do not) ever) (?!(?:\w+(?:ed|ing|[^s]s)|the|an?)\b)"
    r"|^under no circumstances"
    rf"|{_CLAUSE}(?:stop|quit) \w+ing (?!and\b)\w"
    r"|^(?:whenever|every time|each time|when) you (?!get a|have a)[^,]*,(?! (?:the|it|there)\b)"
    r"|^for the last time[,:]|说了(?:多少|好几|很多)[遍次]|\b(?:ask|check with) me (?:first )?before \w+ing\b"
    r"|^(?:please )?(?:dont|do not) (?:use|write|add) .* (?:again|any ?more)\b"
    rf"|^(?:all|every|each|any) (?:{_ROUTINE}s?|new \w+) (?:must|should|needs?|ha(?:s|ve) to)\b"
    rf"|^{_ROUTINE}s (?:must|should|always|never|have to)\b"
    rf"|{_ROUTINE_IN_CHINESE}.{{0,12}}(?:必须|都[要得]|一定要)|^所有.*必须(?:走|经过)"
    rf"|{_CLAUSE}we (?:already |all |cant |cannot )?use\b|\bthis (?:repo|project|codebase) (?:uses|is \w+ed with)"
    r"|^(?:dont|do not) .*, we\b|\bso (?:dont|do not)\b|\b(?:is|are)(?: not|nt) allowed\b"
    r"|^only \w+ (?:is|are) allowed\b|\boff.limits\b|\b(?:our|team) (?:convention|policy|rule)"
    r"|一律|禁止|严禁|不许|不准|不允许(?:出现|使?用|直接)|别再|不要再使?用|千万(?:别|不)|必须先|必须用|不能用(?!了)"
    r"|绝对?不[能要许]|都(?:要|得|必须)?[用走写放]|统一[使采]?[用存走]"
    r"|(?:^|,)(?:每[次个].{0,20}都(?:[要得先]|必须)|凡是.{0,20}(?:都[要得]|必须))|说过.*(?:必须|不要|别|不能)"
    r"|我们(?:这边|团队)?都|规范是|约定是|规定"
)
# It asks for a piece of work or reports a fault, so its other words are about that.
ERRAND = re.compile(
    r"^(?:please |pls )?(?:add|fix|implement|rename|remove|update|help me)\b"
    r"|, (?:so |please )?(?:(?:add|fix|inline|remove|update) (?:it|that|this|them|one|the)|check the|verify)\b"
    r"|^(?:请|麻烦)?(?:把|帮我|加[一个]|添加|修[一复改]|实现)|[看修查改]一?下|看看|会报错|没有?生效|不生效"
)
# It forbids, and needs only one more word to say what.
BAN = re.compile("^" + _words("never 禁止 严禁 不许 不准"))
# The fact is what follows it. It is matched against the sentence folded in place, apostrophes and all.
REQUEST = re.compile(
    r"(?:please |pls |(?:can|could) you |just |one (?:more )?thing to )?"
    r"(?:(?:remember|worth remembering|so you know for (?:later|next time)|make (?:it|this) a rule"
    r"|(?:keep|bear)(?: this)? in mind|(?:don'?t|do not|never) forget|make a note"
    r"|(?:note|write) (?:this )?down|(?:save|add|store|put)(?: this)? (?:to|in) (?:your )?memory"
    r"|for the record|for future reference|(?:note )?for (?:the future|next time)|heads up|fyi)(?: this)?"
    r"(?: that |[,:] ?| - | (?=(?:we|our|the|i)\b))|save this: ?)"
    r"|(?:请|请?你|你要|帮我)?(?:记住(?!密码|了)|记着(?!呢)|记得(?=[我咱]们)|[存记加写][到进入]记忆[里中]?"
    r"|记一下|记下来?|记个事|牢记|切记|跟你说一下|别忘了(?=.*是))[,: ]?"
)
# The same request, after the fact.
CLOSING_REQUEST = re.compile(
    r"(?:^|, ?)(?:(?:please |so )?(?:remember (?:this|that)|keep (?:this|that) in mind)(?: for [\w ]{3,20})?"
    r"|(?:这个|这点)?[你请]?(?:记住了?|记一下|记下来|别忘了))[.!。]*$"
)
DECISION = re.compile(
    r"\b(?:we|weve|i|ive)(?: have)? (?:decided|settled on|went with|chose|agreed)\b"
    r"|^(?:(?:its|thats|final|the) )?(?:agreed|decided|settled|decision|(?<=final )(?:answer|call))(?:[,:]| is\b)"
    r"|\b(?:thats|its) (?:decided|settled|final)\b|\bwe (?:picked .* over|opted for) "
    r"|\b(?:were|we are|weve) (?:(?:switch|migrat)(?:ing|ed) to|dropping .*support)\b|\bwe wont (?:be using|use)\b"
    r"|^well (?:keep|use) .* because\b|\b(?:lets|well|were) standardi[sz](?:e|ing) on\b"
    r"|\b(?:lets|well|were) (?:(?:go|going) with|(?:stick|stay)(?:ing)? (?:with|on|to))\b"
    r"|^(?:go|stick|stay|staying|going) with\b(?! wh)|^[\w+#. -]{2,30} (?:it is|then)\W*$"
    r"|^[^由他她]*决定(?!的|了?[。!]?$)|^那就?(?:[用选定]|不[用上做]| ?[a-z])|那还是"
    r"|(?:最终|最后|还是)就?(?:用|选)|^就用|就用.*吧"
    r"|(?:^|[,就么经上们])定[了的]|定下来[用选]|[我咱]们选了.*(?:不用|因为)|(?:商量|讨论)[过好]了,|^最终(?:方案|结论):"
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
        "yesterday this_task this_pr this_session this_conversation 这次 本次 暂时 临时 先别 先不 明天 昨天 "
        "the_current 刚才那 刚才的 我刚"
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
    rf"|[这那](?!个?(?:项目|仓库)|就|用|还是|么定|是{_RULE_IN_CHINESE})|它|新的|上面|下面|(?<!最终)方案|第[一二三\d]"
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
