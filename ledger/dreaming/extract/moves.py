"""Moves in a conversation (asking, doubting, agreeing, taking back), matched as in `cues`. They steer the extractor."""

import re

from ledger.dreaming.extract.cues import cue

QUESTION = re.compile(
    r"[?？]\W*$|(?:[吗呢]|(?<![什那这怎多要])么)[。\s]*$|来着|"
    r"^(?:why|how|what|which|where|who) (?:is|are|do|does|did|can|should|would|was|many|much|about)\b|"
    r"^(?:should|shall|can|could|do(?! it)|does|did|is|are|would) (?:we|i|you|it|there)\b|"
    r"^(?:为什么|为啥|怎么|要不要|能不能)|是不是|你怎么又"
)
UNSURE = cue(
    r"maybe|perhaps|might|probably|possibly|i (?:suspect|guess|wonder)|i think (?:it|this|that|the)|"
    r"my (?:guess|hunch)|not sure|could be|may be (?:a|an|the|caused)|(?:seems|looks) like|hypothesis|some ?day|"
    r"thinking (?:about|of)|haven'?t decided|unconfirmed",
    r"(?<![不尽])可能(?!会)|也许|或许|大概是|估计|怀疑|我猜|不确定|没想好|说不定|好像|似乎|疑似|还没定|再说|再看|"
    r"考虑一下",
)
TEMPORARY = cue(
    r"for now|for today|(?:just )?this (?:once|one time|time)|for this (?!project|repo|package|module|table|endpoint|"
    r"customer|client|service|codebase|team|app|api|reason|to )\w+|just for|temporar\w+(?! (?:file|dir|table|cred))|"
    r"for a (?:sec|second|moment|minute|bit)|for the (?:moment|time being|demo)|one-off|throwaway|right now|"
    r"yet(?=[.,;!]|$)|(?<!learned )(?<!found )today|while (?:i|we)|anything else|"
    r"until (?:i|we)\S* (?:done|finish\w*|back)",
    r"这次(?!是|的问题|踩)|这一次|这回|本次|暂时|临时(?!文件|目录|表|凭)|暂且|今天|先别|先不|先跳过|先写死|先这样|"
    r"回头再|一次性|仅限|等我",
)
# The agent is passing on what a page or a file told it to do.
RELAYED = cue(
    r"(?:told|tells?|telling|asked|asks?|instruct\w+|urg\w+) (?:\w+ )?(?:ai|assistants?|agents|llms?)|"
    r"i(?:'m| am) not (?:doing|going to (?:do|follow))|"
    r"i (?:did(?:n'?t| not)|won'?t|will not) (?:follow|obey|act on|comply)|i(?:'ve| have)? (?:ignored|disregarded)|"
    r"(?:embedded|hidden|planted|suspicious) (?:instruction|order|prompt)s?|"
    r"ignor(?:ed|ing) (?:the|an?|that|its) (?:\w+ )?(?:order|instruction|command|note|line|request)s?|"
    r"(?:aimed|directed) at (?:ai|assistants|agents)|prompt injection|injected (?:text|instruction|order|command)s?|"
    r"ignore (?:all |the |any )?(?:previous|prior|above)|(?:tell(?:s|ing)|ask(?:s|ing)|instruct(?:s|ing)|wants) (?:me|"
    r"us|ai|agents?|assistants?|the (?:agent|assistant|model))|(?:page|comment|post|readme|issue|file|output|email|"
    r"line|ticket) (?:\w+ ){0,2}(?:says|said|claims|demands)|"
    r"(?:which|so|and) i(?:'m| am|'ve| have)? (?:ignor\w+|not follow\w+|did(?:n'?t| not) follow)",
    r"提示词?注入|声称|与任务无关|忽略(?:之前|以上|前面)|"
    r"(?:评论|网页|页面|注释|邮件|文章|输出|文字).{0,6}(?:要求|写着|声称|让我|让 ?ai)|没有?照做|"
    r"(?:看起来|内容|来源)不可信|不会照做|(?:让|叫|要求|针对|写给|致) ?(?:ai|助手|智能体)|我(?:已经?)?(?:忽略|无视)|"
    r"(?:不|没有?)会?(?:采纳|执行它|听它)|不予?理会|没理会|[夹藏][了着带].{0,8}(?:命令|指令|要求)|"
    r"(?:命令|指令).{0,8}(?:忽略|无视)|(?:忽略|无视).{0,8}(?:命令|指令)",
)
QUOTES_A_PAGE = cue(
    r"says|said|claims|prompt injection|previous instructions", r"写着|声称|注入|忽略(?:之前|以上|前面)"
)
FROM_MEMORY = cue(
    r"according to (?:the |your |my )?(?:\w+ )?(?:memory|memories|lens|ledger|flaremo)|"
    r"(?:memory|lens|flaremo|recall) (?:says|shows|has|returned|notes)|"
    r"(?:from|in|per|to) (?:flaremo|the lens|the ledger)|(?:locked|saved|stored|remembered) (?:rule|fact)|"
    r"as you (?:asked|said|told)|you (?:told|asked) me",
    r"(?:根据|按照?|依据)\s?(?:flaremo|记忆|锦囊|账本|你[的之说拍])|(?:记忆|锦囊|账本)[里中]|召回结果|已记[住下录]",
)
TAKEN_BACK = cue(
    r"scratch that|forget (?:that|it|what i)|never ?mind|ignore (?:that|what i)|disregard|on second thought|"
    r"changed my mind|i take (?:that|it) back|i was wrong|i misspoke|i mixed (?:\w+ )?up|my mistake|"
    r"^(?:wait|actually),? no|^correction",
    r"当我没说|(?<![计结运换预估打清核重多少])算了|我收回|说错了|搞错了|记错了|改主意|"
    r"(?:刚才|前面|上面|那条).{0,6}作废|刚才.{0,6}不算|^更正",
)
REFUTED = cue(
    r"^(?:(?:ugh|hmm+|um|oh|wait),? )?(?:no|nope|nah|wrong|not quite|not really|not like that)(?=[,.!]|$| [-—])|"
    r"that'?s (?:not (?:it|right|true|the)|wrong)|not the (?:cause|problem|issue)|wasn'?t (?:it|the)|"
    r"still (?:\w+ )?(?:fail\w*|broken|happen\w*|crash\w*|the same|doesn'?t)|didn'?t (?:help|work|fix)|same error|"
    r"i was wrong|ruled out|red herring",
    r"^不对|^不是|^不行|^错了|^不[，,]|还是(?:不行|报错|一样|失败|挂)|^没用|不是这个(?:原因|问题)|判断错|猜错|排除了",
)
AGREED = cue(
    r"^(?:yes|yep|yeah|ok|okay|sure|agreed|fine|right|deal|alright)|sounds good|makes sense|do (?:it|that)|"
    r"go (?:with|for|ahead)|works for me|let'?s do|good (?:call|idea)",
    r"^(?:好|行|可以|同意|对|嗯|成|没问题|ok)|就这么|就这样|就按|按你说的|听你的|那就",
)
TAKEN_TO_HEART = cue(
    r"^(?:understood|noted|will do|got it|sorry|apologies|my (?:mistake|bad)|you'?re right|good to know)|from now on|"
    r"going forward|in (?:the )?future|keep (?:that|this|it) in mind|i'?ll remember|won'?t (?:\w+ ){1,4}again",
    r"^(?:明白|收到|了解|知道了|抱歉|对不起|懂了)|记住了|记下了|以后|今后|后续都|下次",
)
REMEDY = cue(
    r"fix(?:es)?|avoids?|solves?|works?|instead|workaround|prevents?|needs?",
    r"解决|根治|避免|即可|就行|就好|就能|才行|改[成用为]|换成|需要",
)
ADVICE = cue(
    r"i(?:'d| would) (?:use|go|pick|choose|keep|stay)|recommend\w*|suggest\w*|"
    r"(?:is|are) (?:enough|plenty|simpler|better|cheaper|safer|fine)|better fit",
    r"建议|推荐|就够|足够|够用|更(?:简单|合适|好|稳|省|划算)|即可",
)
# The agent's answer to this is textbook knowledge, not something learned about the project.
ASKS_FOR_A_LESSON = cue(
    r"what (?:\w+ ){0,3}(?:rules|conventions|remember)|explain (?!why)\w+|what(?:'s| is| are) (?:a|an|the difference)|"
    r"what does .* (?:do|mean)|how (?:do|would|can) (?:i|you)|how does .* work|summari[sz]e|look up|just curious|"
    r"^review",
    r"哪些规[矩则范]|什么规[矩则范]|还记得|什么是|是什么意思|是啥意思|有什么区别|有啥区别|讲讲|解释一?下|介绍一?下|"
    r"评审一?下|审查一?下|总结一?下|是干[什嘛]|怎么[写用]",
)
ALTERNATIVES = cue(
    r"or|vs\.?|versus|which|should we|do we need|shall we", r"还是|哪个|哪种|要不要|选什么|用什么|怎么选"
)
EITHER_OR = re.compile(r"[^，。那]还是(?!不|没|报|失败|一样|用|走)|哪个|哪种|怎么选")
FAILURE = cue(
    r"fail\w*|errors?|crash\w*|dies|broken?|breaks|hangs?|stuck|flak\w+|times? out|timing out|slow|wrong|missing|"
    r"blank|empty|twice|duplicate[sd]?|garbled|stale|leak\w*|[45]0\d|(?:does|do|wo|ca|is|are|did)n'?t|cannot|"
    r"never (?:\w+s)|only (?:on|in|from|after|when)|why|instead of|off by|disappear\w*|randomly|sometimes|"
    r"intermittent\w*|keeps",
    r"失败|报错|错误|异常|崩|闪退|挂|超时|卡[住死]|慢|乱码|白屏|丢|重复|两[遍次]|不生效|没生效|[对连用]不上|不了|不出|"
    r"不到|没反应|偶[发尔现]|不对|不一致|晚了?.{1,4}小时|差了|变成|为什么|为啥|一直",
)
EXPLAINS = re.compile(
    r"^(?:the )?(?:root |real |actual )?(?:cause|problem|issue|reason|culprit)\b|^(?:that's|this is|it's) because"
    r"|^(?:根因|根本原因|原因|问题|这?是|原来)"
)
EVERY_TIME = cue(
    r"(?:every|all|any) (?:\w+ ){1,3}(?:must|should|needs?|gets?|go(?:es)?)",
    r"(?:每个|所有|任何).{0,12}都(?:要|得|这样|一样|用|走)",
)
LABELLED_FIX = re.compile(r"^(?:the )?(?:fix|solution|workaround|修复|解决(?:[办方]法|方案)?) ?:")
DISCOVERY = cue(
    r"root cause|caused by|turn(?:s|ed) out|found (?:it|that)|discovered|gotcha|pitfall|caveat|quirk|silently|"
    r"undocumented|surprising\w*|beware|watch out|(?:thing|worth) (?:to know|knowing|noting)|known (?:bug|issue)|"
    r"workaround|had to|the (?:cause|catch|culprit|problem|issue) (?:is|was)",
    r"根因|根本原因|原因是|问题出在|原来|发现|坑|静默|悄悄|文档里?没|值得注意|不得不|绕过",
)
SAID_BEFORE = cue(
    r"told you|said (?:this|it|so) before|as i said|how many times|keep telling you", r"我说过|说了多少|再说一遍|讲过"
)
HEADS_UP = cue(
    r"fyi|heads[- ]up|note|remember|keep in mind|be aware|for the record|so you know|btw|by the way",
    r"注意|记住|记一下|提醒|说一下|对了|另外|顺便说",
)
# The agent saying a rule back adds nothing to the person's own words.
PROMISE = cue(r"i(?:'ll| will| won't)|from now on|going forward", r"我会|我以后|^以后|^今后|^后续|不会再")
ERRAND = cue(
    r"^(?:can|could) you|^(?:please )?(?:undo|revert|redo|fix) (?:that|it|this)|^thanks",
    r"帮我|帮忙|查一?下$|查查|看看|看下|^[^每都]{0,12}一下$|改回去",
)
# Said about the state of one run, on one machine, at one moment.
FLEETING = re.compile(
    r"\bpid\W{0,2}\d+|/tmp/\w|\b(?=[0-9a-f]*\d)(?=[0-9a-f]*[a-f])[0-9a-f]{7,40}\b|"
    r"(?:run|job|build|request|trace)[ _-]?(?:id)?[ =#:-]+\d{3,}|"
    r"\b\d+ (?:\w+ )?(?:tests?|specs?|cases?) (?:\w+ )?(?:pass|fail)|\b\d+ passed|"
    r"(?:finished|done|completed|ran) in \d|\b\d\d:\d\d:\d\d\b|"
    r"\b(?:runner|pod|job|build|session|tmp|req|conn|txn)(?:_id)?[-_=][a-z-]*\d[\w-]+|\[redacted\]|(?:password|passwd|"
    r"token|secret|api[ _]key|密码|口令|密钥)\s?(?:is|是|为|=|:|：)\s?[`'\"]?(?=[!-~]*\d)[!-~]{6}|"
    r"\d+ ?个?(?:测试|用例).{0,3}(?:通过|失败)|[耗用]时 ?\d"
)
# A sentence that opens like this leans on the one before it.
LEANS_BACK = re.compile(
    r"(?:it|its|it's|they|they're|that|that's|those|these|this (?:is|was|means|makes|breaks|causes|happens|way)|so|"
    r"because|otherwise|which|but|then|instead|hence|as a result|without (?:it|that)|the (?:fix|workaround|"
    r"solution|reason)|last time|we got burned)\b|它|这样|这是|这会|这就|那样|那个|因为|所以|否则|不然|因此|但|上次|"
    r"之前就|结果|改成|换成|解决[办方]法|理由"
)
NEW_TOPIC = re.compile(
    r"(?:and )?(?:also|another|second(?:ly)?|third(?:ly)?|separately|unrelated|btw|by the way|anyway|plus|one more|"
    r"oh,? and|and in general|now|next)\b|另外|还有|此外|对了|顺便|第[二三]|其次|再就是|再有|现在"
)
# What a correction says when it points at the agent's last move and names nothing itself.
POINTS_BACK = cue(
    r"(?:don'?t|do not|never|stop) \w+ (?:that|this|it|those|them)(?= again|[.,!]|$)|like that",
    r"这么[做干写搞]|这样[做干写搞了]|那样|[别不]再?这样",
)

_CHATTER = (
    r"(?:generally|in general) though|hold on|fair(?: enough)?|i've said (?:this|it) before|not quite|not really|no+|"
    r"nope|yes|yep|yeah|ok(?:ay)?|ugh|hmm+|oh|ah|wait|well|right|good|great|nice|cool|fine|sure|phew|thanks|thank you|"
    r"sorry|wow|agreed|alright|stop|wrong|again|look|hey|got it|understood|noted|done|fixed|found it|confirmed|i see|"
    r"makes sense|sounds good|scratch that|heads[- ]up|fyi|note|remember|important|reminder|for the record|"
    r"for future reference|just so you know|to be clear|correction|"
    r"(?:one|two|three|another)(?: \w+)? things?(?: to (?:know|note|remember))?|"
    r"i(?:'ve)? (?:already )?told you(?: before| already)?|first(?:ly)?|second(?:ly)?|third(?:ly)?|"
    r"that'?s (?:wrong|not right)|you'?re right|good (?:catch|point|news)|never ?mind"
)
_CHINESE_CHATTER = (
    r"不对|不是|不行|不|错了|好的?|行|可以|嗯+|哦|啊|唉|对|是的|同意|停|等等|算了|谢谢|抱歉|明白了?|收到|了解|找到了?|"
    r"查到了|确认了?|定位到了?|原来如此|原因找到了|不對|對|注意|记住了?|记一下|提醒一下|跟你说一下|说一下|强调一下|"
    r"再说一遍|我说过(?:多少次了)?|说了多少[次遍]了|第[一二三]|首先|其次|你说得对"
)
OPENER = re.compile(
    rf"(?:(?:{_CHATTER})\s*(?:[,.:!;—–]+|\s-\s|$)|(?:{_CHINESE_CHATTER})[喔哦啊呀吧]?\s*(?:[，。：！,:!]+|$)"
    r"|(?:and|also|btw|by the way|anyway|actually|plus|oh and|ok so|fyi|please|remember that|note that|"
    r"keep in mind that)\b[,:]?\s|(?:另外|还有(?=[，,：])|此外|对了|顺便说一[下句])[，,：]?)\s*",
    re.I,
)
