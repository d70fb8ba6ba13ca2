"""The report of a check, as text, JSON, GitHub annotations or SARIF.

Names, messages and rules come from the repository, so each is made harmless to a terminal and to a CI log.
"""

import json

from flaremo_cli.checking import waivers
from flaremo_cli.checking.modes import Finding, Outcome
from flaremo_cli.checking.wording import advice
from flaremo_cli.repo import rules_file
from flaremo_cli.terminal.messages import plural, tr
from flaremo_common import __version__
from flaremo_common.text import strip_markers

_QUOTED_CHARS = 600
_SUBJECT_CHARS = 100


def as_text(outcome: Outcome) -> str:
    lines: list[str] = []
    commit = None
    for finding in outcome.findings:
        if finding.commit is not commit and (commit := finding.commit):
            lines += [""] * bool(lines) + [f"{commit.id[:7]} {commit.subject[:_SUBJECT_CHARS]}"]
        level = tr("error", "错误") if finding.is_error else tr("warning", "警告")
        level = tr("waived", "已豁免") if finding.waiver else level
        lines += [f"{_place(finding)}: {level}: {_rule(finding)}", f"  → {_what_next(finding)}"]
    return "\n".join(map(for_log, [*lines, *[""] * bool(lines), *_summary(outcome)]))


def as_github(outcome: Outcome) -> str:
    """GitHub shows only a few annotations of a step, so the text follows them."""
    lines = []
    for finding in outcome.findings:
        violation = finding.violation
        given = {"file": violation.path, "line": violation.line, "title": f"FlareMo: {waivers.name_of(violation.rule)}"}
        properties = ",".join(f"{name}={_property(str(value))}" for name, value in given.items() if value)
        level = "notice" if finding.waiver else _level(finding)
        message = "%0A".join(for_log(line).replace("%", "%25") for line in _message(finding))
        lines.append(f"::{level} {properties}::{message}")
    return "\n".join([*lines, as_text(outcome)])


def as_json(outcome: Outcome) -> str:
    report = {"violations": [_entry(finding) for finding in outcome.broken]}
    return _dump(report | {"waived": [_entry(finding) for finding in outcome.waived]} if outcome.waived else report)


def as_sarif(outcome: Outcome) -> str:
    findings = outcome.findings
    rules = {waivers.name_of(finding.violation.rule): finding.violation.rule for finding in findings}
    described = [
        {"id": name} | {part: {"text": _quoted(rule)} for part in ("shortDescription", "fullDescription", "help")}
        for name, rule in rules.items()
    ]
    driver = {"name": "FlareMo", "version": __version__, "rules": described}
    run = {"tool": {"driver": driver}, "results": [_result(finding) for finding in findings]}
    return _dump({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


FORMATS = {"text": as_text, "json": as_json, "github": as_github, "sarif": as_sarif}


def for_log(line: str) -> str:
    """One line with no control character, in which no CI runner finds a command."""
    if not line.isprintable():
        line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
    line = line.replace("##[", "##\\[").replace("##vso[", "##vso\\[").replace("##teamcity[", "##teamcity\\[")
    return f"./{line}" if line.lstrip().startswith("::") else line


def _level(finding: Finding) -> str:
    return "error" if finding.is_error else "warning"


def _place(finding: Finding) -> str:
    path, line = finding.violation.path, finding.violation.line
    return tr("commit message", "提交说明") if path is None else f"{path}:{line}" if line else path


def _quoted(rule: dict) -> str:
    content = strip_markers(rule["content"][: _QUOTED_CHARS + 1])
    return content if len(content) <= _QUOTED_CHARS else f"{content[:_QUOTED_CHARS]}…"


def _rule(finding: Finding) -> str:
    rule = finding.violation.rule
    source = tr(", the repository's rule", "，仓库自带的规矩") if rule.get("source") == rules_file.SOURCE else ""
    return f"{_quoted(rule)} [{strip_markers(waivers.name_of(rule))}{source}]"


def _what_next(finding: Finding) -> str:
    if not (waiver := finding.waiver):
        return advice(finding.violation)
    where = waiver.commit[:7] if waiver.commit else tr("this commit", "本次提交")
    return tr(f"Waived in {where}: ", f"由 {where} 豁免：") + waiver.reason[:_QUOTED_CHARS]


def _message(finding: Finding) -> list[str]:
    commit = finding.commit
    made_by = [f"{commit.id[:7]} {commit.subject[:_SUBJECT_CHARS]}"] if commit else []
    return [_rule(finding), _what_next(finding), *made_by]


def _summary(outcome: Outcome) -> list[str]:
    errors = [finding for finding in outcome.broken if finding.is_error]
    warnings, waived, guards = len(outcome.broken) - len(errors), len(outcome.waived), len(outcome.rules.guards)
    if outcome.commits is None:
        seen = tr(plural(outcome.files, "changed file"), f"{outcome.files} 个改动的文件")
    else:
        seen = tr(plural(outcome.commits, "commit"), f"{outcome.commits} 个提交")
    counts = [
        tr(plural(len(errors), "error"), f"{len(errors)} 个错误") if errors else "",
        tr(plural(warnings, "warning"), f"{warnings} 个警告") if warnings else "",
        tr(f"{waived:,} waived", f"{waived} 个已豁免") if waived else "",
    ]
    result = tr(", ", "，").join(filter(None, counts)) or tr("no rule is broken", "没有违反任何规矩")
    lines = [
        tr(
            f"Checked {seen} against {plural(guards, 'guard')}: {result}.",
            f"已用 {guards} 条拦截检查 {seen}：{result}。",
        )
    ]
    if errors and outcome.commits is None:
        trailer = f"{waivers.TRAILER}: {strip_markers(waivers.name_of(errors[0].violation.rule))} "
        lines.append(
            tr(
                f"Only a person may make an exception, by ending the commit message with `{trailer}REASON`. "
                "An agent must ask them.",
                f"只有人才能破例：在提交说明末尾加上 `{trailer}理由`。Agent 须先询问用户。",
            )
        )
    return lines


def _property(text: str) -> str:
    return for_log(f"_{text}")[1:].replace("%", "%25").replace(":", "%3A").replace(",", "%2C")


def _entry(finding: Finding) -> dict:
    violation, waiver = finding.violation, finding.waiver
    entry = {
        "rule": violation.rule["id"],
        "key": violation.rule.get("key"),
        "content": violation.rule["content"],
        "source": violation.rule.get("source", "ledger"),
        "guard": violation.guard,
        "level": _level(finding),
        "path": violation.path,
        "line": violation.line,
        "commit": finding.commit.id if finding.commit else None,
    }
    return entry | {"waiver": {"reason": waiver.reason, "commit": waiver.commit}} if waiver else entry


def _result(finding: Finding) -> dict:
    from urllib.parse import quote

    violation = finding.violation
    # GitHub drops a result that has no file, as one about a commit's message would.
    uri = quote(violation.path or rules_file.NAME, errors="surrogateescape")
    place = {"artifactLocation": {"uri": uri}, "region": {"startLine": violation.line or 1}}
    # In a message, SARIF reads [text](target) as a link.
    text = "\n".join(map(for_log, _message(finding))).replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    result = {
        "ruleId": waivers.name_of(violation.rule),
        "level": _level(finding),
        "message": {"text": text},
        "locations": [{"physicalLocation": place}],
    }
    if finding.waiver:
        return result | {"suppressions": [{"kind": "external", "justification": finding.waiver.reason}]}
    return result


def _dump(value: object) -> str:
    """Still the same JSON, but with escapes for what a terminal or a CI runner would act on."""
    lines = json.dumps(value, ensure_ascii=False, indent=2).replace("##", "#\\u0023").split("\n")
    return "\n".join(
        line if line.isprintable() else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in line)
        for line in lines
    )
