"""Finds trade-offs: options are weighed, and the person picks one or agrees to the agent's advice."""

from collections.abc import Iterator

from ledger.dreaming.extract import cues, moves, prose
from ledger.dreaming.extract.base import ASSISTANT, USER
from ledger.dreaming.extract.drafts import KEEP, SUPPORT, Draft, can_be_subject
from ledger.dreaming.extract.remarks import Remark

# How many turns back the question may have been asked.
REACH = 4
_ARGUES = (moves.ADVICE, cues.REASON, cues.CONTRAST, cues.DECISION, cues.BEHAVIOUR)


def decisions(turns: list[list[Remark]]) -> Iterator[Draft]:
    settled = 0
    for index in range(1, len(turns)):
        answer, advice = turns[index], turns[index - 1]
        if answer[0].role != USER or advice[0].role != ASSISTANT or answer[0].changes_topic:
            continue
        asked = [r for turn in turns[max(index - REACH, settled) : index] for r in turn if _offers_choice(r)]
        weighed = [r for r in advice if r.veto in ("", "retracted") and not r.has(cues.REPORT)]
        if not asked and not any(remark.has(moves.ADVICE) for remark in weighed):
            continue
        question = next((remark for remark in asked if can_be_subject(remark)), None)
        draft = _decision(answer, weighed, question)
        if draft or asked:
            _only_weighed([*asked, *advice], draft)
        if draft:
            draft.decided_in, settled = answer[0].turn, index
            yield draft
    if len(turns) > 1 and turns[-1][0].role == ASSISTANT and any(map(_offers_choice, turns[-2])):
        # The person has yet to answer, and may in the next piece of the session.
        _only_weighed([*filter(_offers_choice, turns[-2]), *turns[-1]], None)


def _only_weighed(remarks: list[Remark], picked: Draft | None) -> None:
    """Options that were only weighed aren't facts."""
    for remark in remarks:
        if not (picked and remark in picked.remarks) and not remark.has(cues.DIAGNOSIS):
            remark.score = 0


def _offers_choice(remark: Remark) -> bool:
    asks = remark.veto == "question" and remark.has(moves.ALTERNATIVES)
    return (asks or remark.has(moves.EITHER_OR)) and not remark.has(moves.FAILURE, moves.ASKS_FOR_A_LESSON)


def _decision(answer: list[Remark], weighed: list[Remark], question: Remark | None) -> Draft | None:
    choice = _choice(answer)
    if choice is None:
        return None
    options = set().union(*(remark.words for remark in weighed), question.words if question else ())
    named = set().union(*(remark.words for remark in choice)) & options
    agrees = answer[0].had(moves.AGREED)
    decides = agrees or any(remark.has(cues.DECISION, cues.CONTRAST) for remark in choice)
    standing = [remark for remark in weighed if not remark.veto]

    if named and (decides or (question and max(remark.score for remark in choice) >= SUPPORT / 2)):
        draft = Draft(choice, question)
        gives_reason = len(choice) > 1 or len(prose.clauses(choice[0].text)) > 1 or choice[0].has(cues.REASON)
        if not gives_reason or question is None or len(draft.words) < 4:
            draft.extend(standing if len(standing) <= 2 else [one for one in standing if one.words & named][:2])
        return draft
    if decides and standing:
        draft = Draft([], question)
        draft.extend(r for r in standing if r.has(*_ARGUES) or (question and r.words & question.words))
        if draft.remarks:
            # "The second one, because…" names nothing itself; a new rule after the "yes" is a fact of its own.
            draft.extend(
                r for r in choice if r.score >= SUPPORT and not (r.score >= KEEP[USER] and r.has(cues.STANDING))
            )
            return draft
    return None


def _choice(answer: list[Remark]) -> list[Remark] | None:
    """The person's remarks on the matter. None if they put the decision off."""
    choice: list[Remark] = []
    for remark in answer:
        if remark.changes_topic or remark.paragraph != answer[0].paragraph:
            break
        if remark.veto in ("unsure", "passing", "question", "retracted") and not choice:
            return None
        errand = remark.has(cues.REQUEST, cues.MOMENT) and not remark.has(cues.DECISION, cues.REASON)
        if not remark.veto and not errand:
            choice.append(remark)
    return choice
