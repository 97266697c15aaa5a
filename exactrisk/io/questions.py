"""A doubt about a file stops the run. The message says what it is, and which options settle it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from exactrisk.data.dataset import Dataset
from exactrisk.data.options import DataOptions
from exactrisk.errors import InputError


class Question(InputError):
    """`answer` has the options of the likeliest answer, and is empty if no option helps."""

    def __init__(self, doubt: str, **answer: Any) -> None:
        super().__init__(doubt)
        self.doubt, self.answer = doubt, answer


def ask_once(
    read: Callable[[DataOptions], Dataset], options: DataOptions, source: str, others: dict[str, Any]
) -> Dataset:
    """The data set, or else one question with every doubt, and with an answer that has been tried.

    `others` has the arguments of the call that are not among the options.
    """
    doubts: list[str] = []
    answer: dict[str, Any] = {}
    while True:
        tried = replace(options, **answer | {"drop": options.drop + answer.get("drop", ())})
        try:
            data = read(tried)
            break
        except InputError as error:
            more = error.answer if isinstance(error, Question) else {}
            if not doubts and not more:
                raise
            if not more or str(error) in doubts:
                raise Question("\n".join(dict.fromkeys([*doubts, str(error)]))) from None
            doubts.append(str(error))
            answer |= {name: answer.get(name, ()) + value if name == "drop" else value for name, value in more.items()}
    if not doubts:
        return data
    question = Question("\n".join(doubts), **answer)
    call = ", ".join([repr(source), *(f"{name}={value!r}" for name, value in (tried.given() | others).items())])
    question.args = (f"{question.doubt}\nIf that is what you mean, this works: load({call})",)
    raise question
