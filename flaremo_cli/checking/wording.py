"""What to do about a broken rule, in the user's language."""

from flaremo_cli.terminal.messages import tr
from flaremo_common.guards import patterns
from flaremo_common.guards.judge import Violation


def advice(violation: Violation) -> str:
    """One sentence. It holds a guard's own text, so the caller makes it safe for where it is shown."""
    guard = violation.guard
    if violation.gave_up:
        expression = guard.get("matches") or guard["message"]
        return tr(
            f"Searching this line for `{expression}` took too long. Shorten it, or have the guard made narrower.",
            f"在这一行里查找 `{expression}` 耗时过长。请缩短这一行，或请人把拦截改得更窄。",
        )
    if "run" in guard:
        return tr(f"Run `{guard['run']}`, and make it pass.", f"请运行 `{guard['run']}`，并让它通过。")
    if "also" in guard:
        return tr(
            f"A change to `{guard['edit']}` must also change `{guard['also']}`.",
            f"修改 `{guard['edit']}` 时，必须同时修改 `{guard['also']}`。",
        )
    if "message" in guard:
        return tr(
            f"Reword the commit's first line to match `{guard['message']}`.",
            f"请改写提交说明的首行，使它匹配 `{guard['message']}`。",
        )
    if "matches" in guard:
        return tr(
            f"Rewrite the line so that it doesn't match `{guard['matches']}`.",
            f"请改写这一行，使它不再匹配 `{guard['matches']}`。",
        )
    if "adds" in guard:
        choices = patterns.texts(guard["adds"])
        found = next((text for text in choices if text in violation.text), choices[0])
        return tr(f"Rewrite the line without `{found}`.", f"请改写这一行，去掉 `{found}`。")
    verbs = {"create": tr("created", "新建"), "modify": tr("modified", "改动"), "delete": tr("deleted", "删除")}
    deed = tr(" or ", "或").join(verbs[change] for change in guard["change"].split("|")) if "change" in guard else ""
    where = tr(f" on `{guard['branch']}`", f"在 `{guard['branch']}` 分支上") if "branch" in guard else ""
    return tr(
        f"Undo this change: `{guard['edit']}` may not be {deed or 'changed'}{where}.",
        f"请撤销这处修改：{where}不得{deed or '修改'} `{guard['edit']}`。",
    )
