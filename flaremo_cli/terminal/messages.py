"""What the command prints, in the user's language."""

import json
import os
import sys

from flaremo_common.text import PROPOSED as PROPOSED
from flaremo_common.text import plural as plural

# Agents match on these, so they are never translated.
OFFLINE = "⚠️ [离线模式] 记忆服务不可达，已降级使用缓存快照"
NO_MEMORY = "⚠️ 本次未取到记忆（记忆服务不可达），按通用最佳实践处理。"


def language() -> str:
    """`zh` or `en`, from FLAREMO_LANG or else the locale."""
    for name in ("FLAREMO_LANG", "LC_ALL", "LC_MESSAGES", "LANG"):
        if value := os.environ.get(name):
            return "zh" if value.lower().startswith(("zh", "chinese")) else "en"
    if sys.platform == "win32":
        import locale

        return "zh" if (locale.getlocale()[0] or "").lower().startswith(("zh", "chinese")) else "en"
    return "en"


def tr(english: str, chinese: str) -> str:
    """Both wordings stand where the message is used, so neither can drift from the code."""
    return chinese if language() == "zh" else english


def warn(text: str) -> None:
    print(text, file=sys.stderr)


def discard_output() -> None:
    """For when the reader (`| head`) has gone. Python flushes again at exit, and needs somewhere to write."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_json(value: object) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=2)
    # JSON escapes only C0 controls; C1 controls and invisible characters would still reach the terminal.
    print("".join(char if char.isprintable() or char == "\n" else json.dumps(char)[1:-1] for char in text))


def age(seconds: float) -> str:
    """How long ago, in the largest unit that fits."""
    for size, english, chinese in ((86400, "day", "天"), (3600, "hour", "小时"), (60, "minute", "分钟")):
        if (count := int(seconds // size)) > 0:
            return tr(f"{plural(count, english)} ago", f"{count} {chinese}前")
    return tr("less than a minute ago", "不到 1 分钟前")
