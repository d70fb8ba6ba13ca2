"""What a seed or an import came to, for a person to read."""

from collections import Counter

from flaremo_cli.terminal import display
from flaremo_cli.terminal.messages import PROPOSED, tr
from flaremo_common.limits import CONTENT_CHARS
from flaremo_common.text import BADGES, strip_markers

SHOWN = 20


def describe(report: dict, url: str, *, verbose: bool) -> list[str]:
    if not report["finished"]:
        return [
            tr(
                f"Queued. The server reads it in the background; the outcome will be at {url}/dreaming",
                f"已排队，服务器会在后台读取，结果见 {url}/dreaming",
            )
        ]
    lines = []
    for outcome, mark in (
        ("found", "·"),
        ("added", BADGES["observed"]),
        ("proposed", BADGES["inferred"]),
        ("archived", "−"),
    ):
        lines += _listing(report["findings"], outcome, mark, verbose=verbose)
    # A README's rules and warnings are always shown, since the person may want them in an instruction file.
    worth_showing = [one for one in report["findings"] if verbose or one["reason"] == "readme_rule"]
    lines += _listing(worth_showing, "skipped", "×", verbose=verbose)
    lines.append(_totals(report))
    if skipped := Counter(one["reason"] for one in report["findings"] if one["outcome"] == "skipped"):
        reasons = ", ".join(f"{count} {_reason(reason)}" for reason, count in skipped.most_common())
        hint = "" if verbose else tr(" --verbose lists them.", "加 --verbose 可逐条查看。")
        lines.append(tr(f"Skipped: {reasons}.", f"已跳过：{reasons}。") + hint)
    if report["counts"]["proposed"]:
        lines.append(PROPOSED)
        requests = sum(one["reason"] == "forget" for one in report["findings"])
        if requests < report["counts"]["proposed"]:
            inbox = strip_markers(f"{url}/review?batch={report['batch']}")
            lines.append(tr(f"Review them as one batch at {inbox}", f"整批审核：{inbox}"))
        if requests:
            lines.append(
                tr(f"Keep or retire the removed rules at {url}/review", f"保留或撤下已删除的规矩：{url}/review")
            )
    for name in report["failed"]:
        lines.append(
            tr(
                f"⚠️ The server failed to read {strip_markers(name)}; see its log.",
                f"⚠️ 服务器未能读取 {strip_markers(name)}，请查看其日志。",
            )
        )
    return lines


def _listing(every: list[dict], outcome: str, mark: str, *, verbose: bool) -> list[str]:
    findings = [one for one in every if one["outcome"] == outcome]
    shown = findings if verbose or outcome == "found" else findings[:SHOWN]
    lines = []
    for one in shown:
        where = strip_markers(one["document"]) + (f":{one['line']}" if one["line"] else "")
        why = _reason(one["reason"]) if outcome in ("skipped", "archived") or one["reason"] == "forget" else ""
        notes = ", ".join(filter(None, [where, _scope(one), why]))
        lines.append(f"{mark} {display.clip(one['text'], CONTENT_CHARS if verbose else 200)} ({notes})")
    if more := len(findings) - len(shown):
        lines.append(tr(f"{mark} … and {more} more", f"{mark} ……另有 {more} 条"))
    return lines


def _scope(finding: dict) -> str:
    if finding.get("on_request"):
        return tr("for recall only", "仅供召回")
    paths = strip_markers(" ".join(finding.get("paths", ())))
    return paths and tr(f"in {paths}", f"适用于 {paths}")


def _totals(report: dict) -> str:
    counts = report["counts"]
    if report["id"] is None:
        found = sum(one["outcome"] == "found" for one in report["findings"])
        return tr(
            f"Dry run: {found} statements found; nothing was stored.", f"试运行：找到 {found} 条陈述，未写入任何内容。"
        )
    known = counts["known"] + counts["unchanged"]
    added, proposed, archived = counts["added"], counts["proposed"], counts["archived"]
    return tr(
        f"{added} went live, {proposed} await review, {known} already known, {archived} archived.",
        f"{added} 条已生效，{proposed} 条待审核，{known} 条已有，{archived} 条已归档。",
    )


def _reason(code: str) -> str:
    wording = {
        "code": tr("code", "代码"),
        "boilerplate": tr("boilerplate", "链接或套话"),
        "fragment": tr("too short", "过短"),
        "too_long": tr("too long", "过长"),
        "question": tr("questions", "问句"),
        "repeat": tr("repeated", "重复"),
        "credential": tr("holding a credential", "含凭据"),
        "rejected_before": tr("rejected before", "曾被拒绝"),
        "inbox_full": tr("refused by a full inbox", "审核箱已满"),
        "comment": tr("hidden in a comment", "藏在注释里"),
        "readme_rule": tr("worded as a rule in a README", "README 中的规矩"),
        "forget": tr("no longer in its file: retire it?", "文件中已删除：是否撤下？"),
        "removed": tr("no longer in the file", "文件中已删除"),
    }
    return wording.get(code) or strip_markers(code)
