"""Text that addresses the agent reading it. These patterns hold a write even inside quotation marks."""

import re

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


def addresses_the_agent(plain_text: str) -> bool:
    return _INJECTION.search(plain_text) is not None
