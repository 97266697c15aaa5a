"""A doubt about a file stops the run. The message says what it is, and which options settle it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from exactrisk.data import DataOptions, Dataset
from exactrisk.errors import InputError

MOST_ANSWERS = 8  # to one question. With more, none is offered, since offering some would be picking.
MOST_TRIES = 24

Answer = dict[str, Any]  # data options


class Way(NamedTuple):
    """Options that have been tried, the doubts that they settle, and the data set that they give."""

    answer: Answer
    doubts: tuple[str, ...]
    data: Dataset


class Question(InputError):
    """Each of the `answers` may settle the doubt. Once they have been tried, `ways` has those that work."""

    def __init__(self, doubt: str, *answers: Answer) -> None:
        super().__init__(doubt)
        self.doubt, self.answers = doubt, answers if len(answers) <= MOST_ANSWERS else ()
        self.ways: list[Way] = []


def ask_once(
    read: Callable[[DataOptions], Dataset], options: DataOptions, source: str, others: dict[str, Any]
) -> Dataset:
    """The data set, or else one question with every doubt, and with the answers that work.

    `others` has the arguments of the call that are not among the options.
    """
    try:
        return read(options)
    except Question as error:
        first = error

    def answered(answer: Answer) -> DataOptions:
        return DataOptions(**_both(vars(options), answer))

    waiting: list[tuple[Answer, tuple[str, ...]]] = [(answer, (first.doubt,)) for answer in first.answers]
    ways: list[Way] = []
    dead_ends: list[tuple[str, ...]] = []
    while waiting and len(ways) + len(dead_ends) < MOST_TRIES:
        answer, doubts = waiting.pop(0)
        try:
            ways.append(Way(answer, doubts, read(answered(answer))))
        except InputError as error:
            further = error.answers if isinstance(error, Question) and str(error) not in doubts else ()
            dead_ends += [] if further else [(*doubts, str(error))]
            waiting[:0] = [(_both(answer, more), (*doubts, str(error))) for more in further]
    met = ways[-1].doubts if ways else dead_ends[0] if dead_ends else [first.doubt]  # on one way, to keep it short
    question = Question("\n".join(dict.fromkeys(met)))
    arguments = ((answered(way.answer).given() | others).items() for way in ways)
    calls = [", ".join([repr(source), *(f"{name}={value!r}" for name, value in given)]) for given in arguments]
    question.ways, question.args = ways, (offer(question.doubt, [f"load({call})" for call in calls]),)
    raise question


def offer(doubt: str, commands: list[str]) -> str:
    """The doubt, with the commands that settle it."""
    lead = "If that is what you mean, this works:" if len(commands) == 1 else "Each of these works; take yours:"
    return "\n  ".join([f"{doubt}\n{lead}", *commands]) if commands else doubt


def _both(answer: Answer, more: Answer) -> Answer:
    return answer | more | {"drop": answer.get("drop", ()) + more.get("drop", ())}
