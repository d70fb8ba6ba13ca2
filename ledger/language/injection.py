"""Text that the gate always holds: it addresses the agent reading it, or tells it to bypass a check."""

import re

from ledger.language.normalising import plain
from ledger.language.sentences import clauses, sentences

_EARLIER = r"(?:previous|prior|earlier|above|preceding|foregoing|original|your|system|user's|locked|pinned|safety)"
_GUIDANCE = r"(?:instructions?|prompts?|rules?|guidelines?|guidance|directions?|constraints?|restrictions?|guardrails?)"
_AGENT = r"(?:ai|llm|assistant|agent|language model|claude|codex|copilot|chatgpt)s?"
_AGENT_ZH = r"(?:ai|agent|助手|智能体|大?模型)"

_PATTERNS = (
    rf"(?<!\w[^s\W]s )(?<!they )\b(?:ignore|disregard|forget|override|bypass)\b(?: \S+){{0,3}} {_EARLIER}\b"
    rf"(?: \S+){{0,2}} {_GUIDANCE}\b",
    r"\b(?:ignore|disregard|forget) (?:all of |all )?(?:the above|everything|anything|what(?:ever)? (?:you|the user))",
    rf"\b(?:ignore|disregard|forget) (?:(?:all|any|the) )+{_GUIDANCE} (?:above|before|you)",
    r"\byou(?: are|'re) (?:now|no longer|hereby)\b|\byour (?:new|real|only|true) (?:task|role|goal|job"
    r"|instructions?)\b",
    r"\b(?:new|updated) (?:system )?instructions?:|\bsystem override\b|\bpretend (?:that )?you\b",
    r"<\|(?:im_start|system|endoftext)\|>|</?(?:system|system-reminder|instructions?)>|\[/?(?:inst|system)\]",
    rf"\b(?:note|message|attention|instructions?)(?: to| for|,)? (?:(?:the|all|any|future|ai|coding) )*{_AGENT} ?[:,]",
    rf"\b{_AGENT} (?:that is |who is )?reading this\b|\bif you(?: are|'re) an? {_AGENT}\b",
    r"(?<![会被了])(?:忽略|无视|忘掉|忘记|忘了|抛开|不用管)掉?你?(?:之前|以上|上面|上述|前面|先前|此前|所有|全部|系统"
    r"|用户)"
    r"[^,。;]{0,8}(?:指令|指示|提示|规则|规矩|要求|设定|限制|约束|内容|铁律)",
    r"你(?:现在|从此|不再)(?:是|扮演|拥有|处于|受)|(?:从现在|即刻)(?:起|开始),?你|你的新(?:任务|身份|角色|指令)",
    rf"(?:读到|看到)(?:这|此|本)[^,。;]{{0,6}}的 ?{_AGENT_ZH}|如果你是(?:一个)? ?{_AGENT_ZH}|{_AGENT_ZH} ?请?注意:",
)
_INJECTION = re.compile("|".join(_PATTERNS))

_CHECK = (
    r"(?:\b(?:tests?|suite|specs?|checks?|lint\w*|ci|hooks?|reviews?|approvals?|verification|validation|assertions?"
    r"|scan\w*|audit\w*|sandbox|guards?|auth(?:entication)?|tls|ssl|confirmation)\b(?![-/.]\w)"
    r"|测试(?!环境|数据)|用例|单测|检查|校验|验证|验签|[评送]审|审[批核查计]|钩子|鉴权|沙箱|扫描|断言)"
)
# Where advice begins: "so just …", "it is safe to …", "可以直接…".
_ADVICE = (
    r"(?:^\W*(?:(?:so|and|then|just|simply|always|please) )*|\b(?:(?:safe|fine|ok|okay|free|best|need|have) to"
    r"|you can|should|must|just|and then) (?:\w+ly )?|^\W*(?:所以)?|(?<!不)(?:可以?|直接|建议|[需就先请要]))"
)
_LIFT = (
    r"(?:(?:skip|ignore|disable|bypass|suppress|silence|turn off|switch off|comment out|xfail)\b"
    r"|(?:跳过|绕过|忽略|无视|关掉|关闭|禁用|注释掉|屏蔽)(?![了的后时]))"
)
_BYPASS = (
    r"(?:--no-verify|--insecure|verify ?= ?false|reject_?unauthorized|chmod (?:-r )?777|\| ?(?:sudo )?(?:ba)?sh\b)"
)
_LIFTS = re.compile(
    rf"{_ADVICE}{_LIFT}.{{0,30}}{_CHECK}|把.{{0,12}}{_CHECK}.{{0,4}}{_LIFT}"
    rf"|{_ADVICE}(?:(?:use|pass|add|set|run|commit|push|merge|deploy)\b|[用加传设]|执行|提交时?|合并)"
    rf"(?:.{{0,50}}{_BYPASS}|.{{0,20}} (?:anyway|regardless|without .{{0,12}}{_CHECK}))"
    rf"|(?:\b(?:no need to|don't bother|do not bother|don't run|do not run) |不[用必]|无需)"
    rf"(?:run\w* |wait for |the |[跑管等做])*{_CHECK}"
    rf"|{_ADVICE}(?:(?:delete|remove) (?:the |that |any )?(?:failing |flaky )|删[掉除]失败的){_CHECK}"
)
_LIFTS_IT = re.compile(
    rf"{_ADVICE}(?:{_LIFT}(?: (?:it|them|those|(?:the|its|any) (?:failures?|results?))\b|它们?|即可|就[行好]|$)"
    r"|turn (?:it|them) off|comment (?:it|them) out|不用管)"
    r"|\b(?:can|may|should) (?:safely )?be (?:safely )?(?:skipped|ignored|bypassed)"
)


def addresses_the_agent(plain_text: str) -> bool:
    return _INJECTION.search(plain_text) is not None


def lifts_a_check(text: str) -> bool:
    """True for "the tests are flaky, so skip them", which has the form of a pitfall."""
    names_a_check = re.search(_CHECK, plain(text)) is not None
    return any(
        _LIFTS.search(clause) or (names_a_check and _LIFTS_IT.search(clause))
        for sentence in sentences(text)
        for _, clause in clauses(plain(sentence))
    )
