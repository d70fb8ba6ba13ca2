"""What the person is told about the reader."""

from flaremo_cli.reader.settings import Settings, Spending
from flaremo_cli.terminal.messages import plural, tr
from flaremo_common.headless import PROGRAMS
from flaremo_common.text import visible


def cost(program: str, daily_cap: int) -> str:
    title = PROGRAMS[program].title
    return tr(
        f"{title} can read your finished conversations for the rules and pitfalls in them. It runs here in the\n"
        f"background, with no tools, and spends your own quota: about one call for each conversation, at most\n"
        f"{daily_cap} a day. Their text goes to its provider, including that of conversations with other agents.",
        f"{title} 可以阅读你已结束的对话，从中找出规矩和坑。它在本机后台运行，不带任何工具，消耗你自己的额度：\n"
        f"每段对话约调用一次，每天最多 {daily_cap} 次。对话内容（包括与其他 Agent 的对话）会发给它的模型提供商。",
    )


def state(chosen: Settings) -> str:
    spent, title = Spending(), PROGRAMS[chosen.program].title
    model = visible(chosen.model) or tr("its default model", "默认模型")
    text = tr(
        f"{title} reads, with {model}. Today: {spent.calls} of {chosen.daily_cap} calls, {spent.tokens:,} tokens",
        f"由 {title} 阅读（{model}）。今天：调用 {spent.calls}/{chosen.daily_cap} 次，{spent.tokens:,} 个 token",
    )
    if spent.approved:
        text += tr(f", and {plural(spent.approved, 'call')} for `learn`", f"，另为 `learn` 调用 {spent.approved} 次")
    return text


def missed() -> str:
    return tr(
        "With no reader, only rules and decisions that you state expressly are kept. Most corrections, and the "
        "pitfalls that agents find, are missed",
        "没有阅读器时，只会留下你明确说出的规矩和决定；大多数纠正和 Agent 发现的坑都会漏掉",
    )


def how_to_turn_on(programs: list[str]) -> str:
    name = programs[0] if programs else "claude-code"
    return tr(f"`flaremo reader {name}` turns one on.", f"可用 `flaremo reader {name}` 开启。")


def server_reads(model: str) -> str:
    return tr(
        f"The server's own model ({visible(model)}) reads, so this machine is asked nothing.",
        f"由服务端自己的模型（{visible(model)}）阅读，不会向本机提问。",
    )


def problem(code: str) -> str:
    return {
        "off": tr("The reader is off.", "阅读器已关闭。"),
        "busy": tr(
            "A reader is already running here, and will take what waits.", "本机已有阅读器在运行，它会接着处理。"
        ),
        "cap_reached": tr(
            "Today's cap is reached. The rest waits for tomorrow (UTC), or `flaremo reader --cap N`.",
            "已达今日上限。其余的等到明天（UTC），或用 `flaremo reader --cap N` 调高。",
        ),
        "not_installed": tr("The agent's program can't be found or started.", "找不到或无法启动该 Agent 的程序。"),
        "logged_out": tr(
            "The agent isn't logged in. Log in to it, then run `flaremo reader run`.",
            "该 Agent 尚未登录。请先登录，再运行 `flaremo reader run`。",
        ),
        "usage_limit": tr("The agent has reached its usage limit.", "该 Agent 已达用量上限。"),
        "hung": tr("The agent didn't answer in time and was stopped.", "该 Agent 没有按时回答，已被终止。"),
        "bad_reply": tr("The model's reply couldn't be used.", "模型的回答无法使用。"),
    }.get(code) or tr(
        "The agent ended with an error. Check that it runs and is up to date.",
        "该 Agent 出错退出。请确认它能运行且已更新。",
    )
