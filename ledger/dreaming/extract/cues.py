"""The turns of phrase by which a lasting statement, or a passing one, gives itself away.

Each cue has an English and a Chinese half, and is matched against lower-cased, Simplified text.
They are evidence, not rules: training/dreaming/train.py decides what each is worth.
"""

import re


def cue(english: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9_])(?:{english})(?![a-z0-9_])|{chinese}")


_TASK_VERBS = (
    "add|fix|rename|run|rerun|show|move|delete|remove|open|try|revert|update|upgrade|explain|install|check|look|bump|"
    "create|build|implement|write|make(?! sure)|change|convert|set up|summari[sz]e|refactor|find|list|tidy|clean|"
    "restart|undo|finish|start|push|commit|deploy|ship|merge|generate|fetch|read|review|investigate|debug|turn|help|"
    "continue|go ahead|carry on|take a look|hook up|wire up|port|migrate|redo|retry|test|point|"
    "format|hook|wire|switch|put|send|draft"
)
_DONE_VERBS = (
    "added|fixed|renamed|updated|removed|deleted|created|changed|pushed|committed|deployed|redeployed|reverted|ran|"
    "installed|moved|merged|switched|replaced|refactored|rewrote|rewritten|wrote|written|restarted|restored|bumped|"
    "implemented|saved|sorted|split|edited|verified|tested|checked|opened|regenerated|rebuilt|reran|applied|patched|"
    "disabled|enabled|raised|lowered|wrapped|cleaned|adjusted|converted|finished|completed|put|set|made|left|pinned"
)
_DOING_VERBS = (
    "running|rerunning|checking|looking|searching|adding|fixing|updating|installing|switching|reverting|reading|"
    "rebuilding|building|deploying|trying|working|starting|restarting|investigating|regenerating|rewriting|writing|"
    "removing|clearing|moving|pushing|testing|changing|applying|creating|waiting|digging|retrying"
)

STANDING = cue(
    r"from now on|from here on|going forward|in (?:the )?future|next time|as a rule|in general|general(?:ly)?|"
    r"every time|each time|whenever|any ?time|by default|(?<!i )(?<!it )always|(?<!i )never(?! mind)|ever again|"
    r"everywhere else|conventions?|polic(?:y|ies)|(?:house|team|ground|hard) rule|rule|standard|no exceptions",
    r"以后(?!再|也许|可能)|今后|往后|从现在[起开]|下次|每次|每当|一律|统一|永远|始终|一贯|凡是|任何时候|规矩|规范|"
    r"约定|惯例|原则|规定|铁律|红线",
)
OBLIGATION = cue(
    r"must(?! be a| have been)|ha(?:ve|s) to|mandatory|required|requires?|needs?(?! to (?:add|fix))|make sure|"
    r"(?:should|may|can)(?: not|n'?t|not)|should(?! be done| fix| work)|only|not allowed|banned|forbidden|"
    r"off[- ]limits|frozen",
    r"必须|务必|一定要|都要|都得|(?<![觉记懂晓值难获取显使])得(?![到了很太不对])|只能|只许|只准|只用|不能|不得|不许|"
    r"不准|不允许|禁止|严禁|要求|记得|才能|才算|要先|都先|至少|最多|不超过",
)
PROHIBITION = cue(
    r"(?:^|(?<=[,;:] )|(?<=so )|(?<=and )|(?<=please ))(?:don'?t(?! worry)|do not|never(?! mind)|stop|avoid|"
    r"quit|no more)|^no \w+",
    r"不要|(?<![特区分类级识个差告性])别(?![的人处名])|少用|避免|千万",
)
PREFERENCE = cue(
    r"prefer(?:s|red|ence)?|i(?: really| much| just)? (?:like|love|hate|dislike|expect|care|can'?t stand|"
    r"don'?t (?:like|want|need|care))|i'?d (?:much )?rather|i want (?:to see|you to|every|all)|"
    r"i (?:always|usually|never) (?!got|thought|said|saw)\w+|i'?m (?:a|an|new to|not a)|pet peeve|annoys me|drives me|"
    r"(?:tell|ask|give|show|check with) me \w+.* (?:first|before)|(?:ask|check with) me|"
    r"(?:your )?(?:answers|replies|responses|explanations)|reply in|answer in",
    r"喜欢|偏好|偏向|倾向|习惯|讨厌|受不了|看不惯|我希望|宁可|宁愿|我是做|我不太?懂|先问|跟我(?:说|确认)|回答|回复|"
    r"给我看|尽量|优先",
)
OURS = cue(
    r"we(?: \w+ly| all| still| already| just)? (?:use|don'?t|do not|do|never|always|only|keep|run|deploy|store|"
    r"follow|write|support|ship|release|squash\S*|pin|target|stay|name|treat|call|avoid|are on|can'?t)|"
    r"we'?re (?:on|a|an)|our|(?:this|the|whole) (?:repo|repository|project|codebase|team|service|company|monorepo)|"
    r"(?:around )?here(?! is| are|'s)|team",
    r"我们(?!需要)|咱们|团队|公司|(?:这个|本|整个)(?:仓库|项目|服务)|项目[里中]|仓库[里中]|这边|客户(?!反馈|说)",
)
UNIVERSAL = cue(
    r"all|every|any|anything|everything|everywhere|nobody|each|per", r"都|所有|全部|任何|每个|每条|每[天周月]"
)
CONDITION = cue(
    r"when|whenever|before|after|unless|until|if|otherwise|without",
    r"之前|之后|[^暂临同]时[，,候要会]|除非|否则|不然|如果|一旦|只要|[^目提之以]前[先要必]",
)
DECISION = cue(
    r"(?:go|going|went|stick|sticking|stay|staying) with|settled? on|decided?|decision|chose|chosen|picked|opted|"
    r"let'?s (?:use|keep|do|take|stay)|we'?ll (?:use|keep|do|take|stay)|it is(?=[.,!;]|$)|then(?=[.,!;]|$)|"
    r"(?:we )?dropped|ruled out|final",
    r"那就|就用|就选|那用|还是用|还是走|选[了用]?(?![项择中框])|决定|定了|敲定|拍板|采用|放弃|保留|最终|权衡|改用|"
    r"弃用|不上|不引入",
)
CONTRAST = cue(
    r"instead of|rather than|(?<=, )not|over (?!\d|my|the)\w+|overkill|(?:not|isn'?t) worth|trade-?off|"
    r"too (?:slow|heavy|much|small|expensive|big)",
    r"而不是|而非|不用(?!管)|不选|不划算|没必要|不值得|太重|太贵|太慢|成本|够用|就够|足够",
)
REASON = cue(
    r"because|since(?! (?:this|yesterday|last))|so(?! far)|which (?:is why|means|makes|\w+s|left|made)|that'?s why|"
    r"due to|therefore|hence|means|otherwise|or else",
    r"因为|所以|由于|因此|导致|造成|否则|不然|以免|免得|于是|从而|才会|就会|为了",
)
DIAGNOSIS = cue(
    r"root cause|(?:the|real|actual) (?:cause|problem|issue|culprit|catch|reason|fix|trick|workaround|solution)|"
    r"caused by|turn(?:s|ed) out|gotcha|pitfall|caveat|quirk|c[oa]mes? from|happens? (?:because|when|if)|"
    r"occurs? (?:because|when|if)|that'?s because|this is because|note that|beware|watch out|known (?:bug|issue)|"
    r"limitation|workaround|to know",
    r"根因|根本原因|原因[是在：:]|问题[出在是]|原来是?|是因为|坑|症结|罪魁祸首|解决[办方]法|注意|来自|导致的|引起的|"
    r"造成的|绕过",
)
BEHAVIOUR = cue(
    r"silently|by default|defaults? to|ignores?|(?:does|do|wo|ca|is|are)(?:n'?t| not)|cannot|has no|have no|no effect|"
    r"only (?:\w+s|on|in|when|if|at|once)|at most|up to|limit(?:s|ed)?|caps?|rejects?|drops?|strips?|closes|blocks|"
    r"skips|breaks|fails|hangs|crashes|truncate[sd]|overwrit\w+|caches|expires?|treats|swallows|resets|forces|"
    r"falls back|incompatible|case-\w*sensitive|thread-safe|deprecated|stale|leaks?|deadlocks?|race|loses|retries|"
    r"kills|evicts|wiped",
    r"默认|不支持|不兼容|不会|不生效|不起作用|失效|没有?用|[^做受]不了|不上|不到|不认|不区分|不走|静默|悄悄|"
    r"只[有支在认读会接]|[^开机一学体社]会(?![议儿话])|限制|上限|超过|过期|丢|乱码|泄漏|死锁|线程安全|截断|覆盖(?!率)|"
    r"断开|重复|吞",
)
ARRANGEMENT = cue(
    r"(?:is|are|gets?) (?:\w+ly )?(?:stored|kept|managed|owned|generated|shared|written|named|deployed|rotated|"
    r"cut|synced|formatted|handled|served|pinned|hosted|versioned|reviewed|immutable|read-only)|lives? in|belongs? in|"
    r"go(?:es)? (?:through|in|under|to)|comes? from|runs? on|follows?|starts? with|source of truth|use[sd]?",
    r"放在|放到|存在|写在|都走|[^不]走|为准|归.{1,8}管|负责|共用|自动生成|部署在|跑在|锁在|交给|"
    r"(?<![应复调引作费信试有没不])用(?![户例时])",
)
REQUEST = cue(
    rf"^(?:please |pls |now |just |then |and |also |quickly )*(?:{_TASK_VERBS})|can you|could you|would you|"
    r"i (?:need|want) (?:a|an|the)|we need (?:to add|a|an)|let me know|let'?s (?:start|continue|try|move|see)",
    r"帮我|帮忙|麻烦|请你|"
    r"^(?:先|再|现在|顺便|然后|那)?(?:把|给|写个|加个|做个|查|看|跑|改|删|回滚|重启|继续|讲|总结|实现|修)|一下|看看|"
    r"看下|查查|试试|[加写建弄搞做]一?个|我想在",
)
SYMPTOM = cue(
    r"(?:is|are|keeps?|still|been|was) (?:\w+ )?(?:broken|failing|down|stuck|slow|red|crashing|dropping|hanging|"
    r"timing out|empty|wrong)|i (?:get|got|see|keep getting)|still|again|can'?t tell|no idea|not working|"
    r"doesn'?t work|(?:but|works) (?:\w+ )?(?:locally|on my machine)",
    r"又|还是不|怎么|为什么|为啥|咋|打不开|起不来|不出来|挂了|卡了|红了|崩了|一直|偶尔|总是失败|特别[慢卡]|好慢|"
    r"不知道|反馈",
)
REPORT = cue(
    rf"^(?:i(?:'ve| have| just| also)* |and |also |now )*(?:{_DONE_VERBS})|"
    rf"i(?:'ve| have)?(?: just| also| now)? (?:{_DONE_VERBS})|^(?:i'?m |now )*(?:{_DOING_VERBS})|i'?ll|i will|"
    r"i'?m going to|let me|next,? i|(?:is|are|it'?s) now|now (?:\w+s)|now$|done|"
    r"tests? (?:\w+ ){0,2}pass\w*|passing|succeeded|successfully|(?:is|are) (?:green|clean|gone)|half ?way|remaining|"
    r"so far|todo|i (?:forgot|missed|misread|found|couldn'?t|haven'?t|didn'?t|won'?t)|typo|misspel\w+|here'?s|here is",
    r"已经?(?!执行过|冻结|关闭的|发布的|上线的)|正在|我先|我来|我这就|马上|接下来|稍等|[改修加做写建接搭弄删跑装]好了|"
    r"完成|完毕|通过[了，。,]|通过$|成功|进度|一半|剩下|还没|现在[会可按是]|[加删改拆建补换]了|"
    r"我(?:把|忘|换|继续|查|看)|拼错|笔误|少了个|下面是|如下",
)
MOMENT = cue(
    r"today|tomorrow|yesterday|tonight|last night|this (?:morning|afternoon|week|evening)|right now|at the moment|"
    r"at this point|currently|later|just now|in (?:\w+ ){1,2}minutes|by (?:mon|tues|wednes|thurs|fri)day|"
    r"i'?m (?:going|off|away|heading)|i'?ll be",
    r"今天|明天|昨天|昨晚|今晚|下午|上午|刚才|刚刚|我刚|待会|一会|回头|此时|目前|这周|下周|下班|吃饭|"
    r"周[一二三四五]之?前",
)
POINTING = cue(
    r"this (?:file|function|test|page|one|line|class|method|pr|script|regex)|that file|line \d+",
    r"这个(?:文件|函数|方法|页面|需求|模块|值)|这段|这里|第 ?\d+ ?行",
)
CODE = re.compile(r"`|[a-z]_[a-z]|\w\(\)|--[a-z]|[a-z]\.[a-z]{2,}|\w/(?:\s|$)")

WEIGHED = {
    "standing": STANDING,
    "obligation": OBLIGATION,
    "prohibition": PROHIBITION,
    "preference": PREFERENCE,
    "ours": OURS,
    "universal": UNIVERSAL,
    "condition": CONDITION,
    "decision": DECISION,
    "contrast": CONTRAST,
    "reason": REASON,
    "diagnosis": DIAGNOSIS,
    "behaviour": BEHAVIOUR,
    "arrangement": ARRANGEMENT,
    "request": REQUEST,
    "symptom": SYMPTOM,
    "report": REPORT,
    "moment": MOMENT,
    "pointing": POINTING,
    "code": CODE,
}
