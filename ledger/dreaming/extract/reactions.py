"""Lets the conversation bear on each remark's score: the same words can be a rule, a task or a complaint."""

from ledger.dreaming.extract import cues, moves
from ledger.dreaming.extract.base import ASSISTANT, USER
from ledger.dreaming.extract.drafts import KEEP
from ledger.dreaming.extract.remarks import Remark

Turns = list[list[Remark]]

CORRECTION_BONUS = 0.2
TASK_PENALTY = 0.3
DIAGNOSIS_BONUS = 0.25
WRITE_UP_PARAGRAPHS = 4
SPECIFICATION_SENTENCES = 4

_MORE_THAN_A_TASK = (cues.PROHIBITION, cues.OBLIGATION, cues.CONTRAST, cues.REASON, cues.CONDITION, cues.ARRANGEMENT)


def weigh(turns: Turns) -> None:
    for index, turn in enumerate(turns):
        _apply_retractions(turn, turns[max(index - 2, 0) : index])
    for index, turn in enumerate(turns):
        if turn[0].role == USER:
            replies = _replies(turns[index + 1 :])
            _weigh_answers(turn, replies)
            _weigh_person(turn, replies, opens=index == 0)


def complaint_in(turn: list[Remark]) -> Remark | None:
    """People lead with what is wrong. Further down, "returns an error" is part of a specification."""
    return next(filter(_is_complaint, turn[:2]), None)


def _is_complaint(remark: Remark) -> bool:
    return remark.has(cues.SYMPTOM, moves.FAILURE) and not remark.has(cues.STANDING, cues.PROHIBITION, cues.PREFERENCE)


def _replies(later: Turns) -> list[Remark]:
    """What the agent said before the person spoke again."""
    replies = []
    for turn in later:
        if turn[0].role == USER:
            break
        replies += turn
    return replies


def _apply_retractions(turn: list[Remark], before: Turns) -> None:
    def latest(role: str) -> list[Remark]:
        return next((past for past in reversed(before) if past[0].role == role), [])

    for position, remark in enumerate(turn):
        if remark.had(moves.TAKEN_BACK):
            earlier_in_turn = [one for one in turn[:position] if one.words]
            _retract(earlier_in_turn or latest(remark.role))
            for following in turn[position:]:
                following.score += CORRECTION_BONUS * (remark.role == USER and not following.veto)
            break
    # A "no" that answers the agent's question refutes nothing.
    if turn[0].had(moves.REFUTED) and not (before and before[-1][-1].veto == "question"):
        _retract(latest(ASSISTANT))


def _retract(remarks: list[Remark]) -> None:
    for remark in remarks:
        remark.veto, remark.score = remark.veto or "retracted", 0


def _weigh_answers(asked: list[Remark], replies: list[Remark]) -> None:
    """The answer to a complaint is a diagnosis; the answer to a request for a lesson is in any textbook."""
    if any(remark.has(moves.ASKS_FOR_A_LESSON) for remark in asked):
        for reply in replies:
            reply.score *= reply.has(cues.DIAGNOSIS)
    elif complaint_in(asked):
        for reply in replies:
            explains = reply.has(cues.DIAGNOSIS, cues.REASON, cues.BEHAVIOUR) and not reply.has(cues.REPORT)
            reply.score += DIAGNOSIS_BONUS * (explains and not reply.veto)
    elif len({(reply.turn, reply.paragraph) for reply in replies}) >= WRITE_UP_PARAGRAPHS:
        # A write-up of finished work describes code that anyone can read.
        for reply in replies:
            chose = reply.has(cues.DECISION) and reply.has(cues.CONTRAST, cues.REASON)
            reply.score *= 1 if chose or reply.had(moves.DISCOVERY) else 0.5


def _weigh_person(said: list[Remark], replies: list[Remark], *, opens: bool) -> None:
    """An agent answers a rule with "understood", a task by doing it, and a complaint with a diagnosis."""
    corrects = (not opens and said[0].had(moves.REFUTED)) or said[0].had(moves.SAID_BEFORE)
    heeded = any(reply.had(moves.TAKEN_TO_HEART) for reply in replies[:2])
    diagnosed = any(reply.role == ASSISTANT and reply.score >= KEEP[ASSISTANT] for reply in replies)
    sets_a_task = any(remark.had(cues.REQUEST) for remark in said)
    specifies = said[0].had(cues.REQUEST) and len(said) >= SPECIFICATION_SENTENCES
    for remark in (remark for remark in said if not remark.veto):
        if remark.has(cues.STANDING, cues.PREFERENCE, moves.EVERY_TIME) and not _is_complaint(remark):
            remark.score += CORRECTION_BONUS * (1 + (corrects or remark.has(moves.POINTS_BACK)))
        elif specifies and not remark.has(cues.OURS):
            remark.score *= 0.4
        elif diagnosed and _is_complaint(remark) and not remark.has(cues.REASON, cues.DECISION):
            remark.score *= 0.3
        elif remark.has(cues.REQUEST) and not remark.has(*_MORE_THAN_A_TASK):
            remark.score *= 1 if corrects or heeded else 0.5
        elif (sets_a_task and remark.has(moves.POINTS_BACK) and not corrects) or (
            diagnosed
            and not corrects
            and not remark.has(cues.PROHIBITION, cues.DECISION, cues.REASON, cues.ARRANGEMENT)
        ):
            remark.score *= 0.5
        elif corrects or heeded:
            remark.score += CORRECTION_BONUS * (not remark.has(cues.SYMPTOM))
        elif (
            (sets_a_task or (opens and not remark.has(cues.PROHIBITION, cues.OBLIGATION)))
            and not remark.has(cues.OURS, cues.UNIVERSAL, cues.REASON)
            and not remark.had(moves.HEADS_UP)
        ):
            # What comes with a task is usually about that task alone.
            remark.score -= TASK_PENALTY
