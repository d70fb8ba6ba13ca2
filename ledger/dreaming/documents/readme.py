"""Picks from a README what somebody working on the project needs. Most of one is written for its users."""

import re
from collections.abc import Sequence

from ledger.dreaming.documents.markdown import LAYOUT_TAGS, Block
from ledger.language.normalising import plain
from ledger.language.sentences import word_count

_FOR_DEVELOPERS = re.compile(
    r"\b(?:develop\w*|hacking|build(?:ing)?(?! \w)|from source|tests?|testing|lint\w*|debug\w*|local(?:ly)?|"
    r"architecture|structure|layout|stack|internals|releasing|prerequisites|requirements|scripts|troubleshooting|"
    r"known issues|limitations|caveats|gotchas)\b|"
    r"开发|构建|编译|源码|本地|测试|调试|架构|结构|技术栈|环境要求|已知问题|注意事项"
)
# These are for developers too, unless they are part of a guide for users.
_RUNNING_IT = re.compile(
    r"\b(?:deploy\w*|database|migrations?|commands|environment|configuration|design|how it works)\b|"
    r"部署|发布|数据库|迁移|环境|依赖|命令|配置|设计|原理"
)
_GETTING_STARTED = re.compile(
    r"\b(?:quick ?start\w*|get(?:ting)? started|install\w*|set ?up|run(?:ning)?|usage|contributing)\b|"
    r"快速|开始|上手|入门|安装|启动|运行|用法|使用|贡献"
)
_FOR_OTHERS = re.compile(
    r"\b(?:contents|toc|licen[cs]\w+|copyright|authors?|contributors?|maintainers?|credits?|acknowledge?ments?|thanks|"
    r"sponsor\w*|backers|donat\w+|funding|stars?|badges|citation|citing|community|contact|conduct|change ?log|changes|"
    r"release notes|news?|history|links|see also|further reading|related|testimonials|who|screenshots?|enterprise|"
    r"help|support\w*|references|alternatives?|comparison|vs|motivation|why|roadmap|features?|highlights?|concepts|benefits|"
    r"showcase|demos?|examples?|use cases|tutorials?|documentation|docs|resources|pricing|integrations|"
    r"faq|benchmarks?|next steps|disclaimer|security policy)\b|^v?\d+\.\d+\.\d+|"
    r"^目录$|许可|协议|版权|作者|贡献者|致谢|鸣谢|感谢|赞助|捐赠|联系|交流|社区|更新日志|相关|链接|截图|"
    r"特性|特点|特色|功能|亮点|优势|为什么|为何|演示|示例|预览|文档|支持|路线|免责"
)
_ADVERTISING = re.compile(
    r"\b(?:blazing\w*|lightning|fast(?:est|er)?|powerful|elegant\w*|beautiful\w*|amazing|awesome|delightful|modern|"
    r"seamless\w*|effortless\w*|easy|easily|easiest|simplest|intuitive|intelligent|ideal|one-click|zero-config|lightweight|flexible|robust|best|ultimate|"
    r"leading|popular|trusted|loved?|world'?s?|production-ready|battle-tested|out of the box|next-gen\w*|"
    r"cutting-edge|state-of-the-art|all-in-one|millions?|thousands|free|discord|slack|stars?|sponsors?|"
    r"welcomes?|thanks?|enjoy|sign up|join)\b|!(?:\s|$)|[\U0001f300-\U0001faff✨⭐⚡❤]|"
    r"强大|轻松|极速|极致|优雅|易用|一站式|一键|开箱即用|高性能|领先|完美|丰富|致力于|欢迎|感谢|免费|加入|赞助"
)
_POINTS_ELSEWHERE = re.compile(
    r"^(?:see|read|visit|refer to|learn|here(?:'s| is| are)|let's|that's)\b|\b(?:check out|please|documentation|"
    r"for (?:more|further|details)|docs(?!/)|guide|below|above|this (?:file|document|readme|section|example))\b|"
    r"详见|参见|参[考阅]|更多|文档|如下所示|[如见][下上]图|[?:]$"
)
_WARNING = re.compile(r"\W*(?:warning|caution|danger|警告|注意) ?: ?\w")
_TO_THE_READER = re.compile(r"\b(?:you|your|we|our|us|i)\b|[你您我]")
# Code, a number, a path, or a name inside a sentence.
_SPECIFIC = re.compile(r"`|\d|\w[/_]\w|[\w,] ?(?<![A-Za-z])[A-Z]\w")
_NEEDS_A_VERSION = re.compile(
    r"(?:requires?|needs?|需要|要求|依赖).{0,40}\d|\d(?:\+| or (?:later|newer|higher))|>= ?\d"
)
_TRIVIAL_COMMAND = re.compile(r"`(?:cd [^&;`]*|git clone [^`]*|gh repo clone [^`]*|ls|mkdir [^&;`]*)`")
# One that is run in a checkout, as opposed to one that installs or uses the product.
_PROJECT_COMMAND = re.compile(
    r"(?:`|&& )(?:\./|(?:make|just|pytest|tox|nox|mvn|gradle|rake|bundle|pre-commit|docker[ -]compose|"
    r"(?:npm|pnpm|yarn|bun) (?:run|dev|start|test|build|ci|install`)|(?:uv|poetry|pdm|hatch) (?:run|sync|install)|"
    r"(?:cargo|go|dotnet|mix) (?:run|test|build)|pip3? install -[er]|python3? \S+\.py|cp \S*env)(?!\w))"
)
_LINK = r"\[([^\[\]]{0,300})\](?:\([^()\s]{0,1000}(?: \"[^\"]{0,200}\")?\)|\[[^\[\]]{0,100}\])"
_TAG = re.compile(rf"(`[^`]*`)|</?(?:{LAYOUT_TAGS})(?:\s[^<>]*)?/?>", re.I)


def audience(headings: Sequence[Block]) -> str:
    """Whom a section is for: "developers", "newcomers" (who may be either), "others", or "" if no heading tells."""
    names = [plain(heading.text) for heading in reversed(headings) if heading.kind != "title"]
    for name in names:
        for pattern, readers in ((_FOR_OTHERS, "others"), (_FOR_DEVELOPERS, "developers")):
            if pattern.search(name):
                return readers
        if _GETTING_STARTED.search(name):
            return "newcomers"
    if any(_RUNNING_IT.search(name) for name in names):
        return "developers"
    # A part of the system has a short name, such as "Storage". A longer heading is usually a pitch or a lesson.
    return "newcomers" if any(word_count(name) > 3 for name in names) else ""


def is_a_pitch(lead_in: str, readers: str) -> bool:
    return readers != "developers" and any(one.search(plain(lead_in)) for one in (_ADVERTISING, _TO_THE_READER))


def as_shown(text: str) -> str:
    """The words that a browser would show. Empty for a line of badges or links."""
    text = _TAG.sub(lambda match: match[1] or "", re.sub(f"!{_LINK}", "", re.sub(r"(?i)<a\s.*", "", text)))
    if re.match(r"\[[^\]]+\]: ", text) or (re.search(_LINK, text) and word_count(re.sub(_LINK, "", text)) < 3):
        return ""
    return re.sub(_LINK, r"\1", text).strip()


def is_needed(text: str, kind: str, readers: str) -> bool:
    """Whether to keep a sentence, or an item of a block of this `kind`, in a section for these `readers`."""
    # An unticked box is a plan, and not how things are.
    if readers == "others" or not text or text.startswith(("[ ]", "[]")):
        return False
    if kind == "commands":
        return not _TRIVIAL_COMMAND.search(text) and (readers == "developers" or bool(_PROJECT_COMMAND.search(text)))
    prose = plain(re.sub("`[^`]*`", "x", text))
    if _WARNING.match(prose):
        return True
    if _ADVERTISING.search(prose) or _POINTS_ELSEWHERE.search(prose) or (kind == "text" and word_count(text) < 3):
        return False
    if readers == "newcomers":
        return bool(_PROJECT_COMMAND.search(text) or _NEEDS_A_VERSION.search(prose))
    if kind == "table":
        return bool(re.search(r"`|\d", text)) and not re.search("[✅❌✓✔✗]", text)
    if _TO_THE_READER.search(prose):
        return readers == "developers" and "`" in text
    return readers == "developers" or bool(_SPECIFIC.search(text))
