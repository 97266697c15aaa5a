"""Ask a user's model about points, and make sense of its answers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from exactrisk.certify.audit.linear import LinearModel
from exactrisk.data.dataset import Dataset
from exactrisk.data.numbers import as_array, read
from exactrisk.data.rationals import Array, excerpt, listing
from exactrisk.errors import InputError

TOLERANCE = 2e-3  # of a sum of probabilities; half precision needs this much


class Answers(NamedTuple):
    """For each point, the model's chance of giving the point's own label."""

    argmax: Array  # 0 or 1
    randomized: Array | None
    choices: Array  # the labels that it gave
    notes: list[str]


def find(labels: Iterable[Any], classes: Array) -> Array:
    """The position of each label among the classes, as itself or as text; -1 if it is none of them."""
    known = {name: k for spell in (str, lambda x: x) for k, name in enumerate(map(spell, classes.tolist()))}
    return np.array([known.get(label, known.get(str(label), -1)) for label in labels], dtype=np.int64)


class Model:
    """A function, an object with `predict` or `predict_proba`, a `LinearModel` or `(coef, intercept)`."""

    def __init__(self, model: Any, data: Dataset, classes: Any = None) -> None:
        if isinstance(model, tuple) and len(model) == 2:
            model = LinearModel(*model)
        self.data, self.model = data, model
        owner = getattr(model, "__self__", model)
        if classes is None:
            classes = model.classes if isinstance(model, LinearModel) else getattr(owner, "classes_", None)
        self.classes = data.classes if classes is None else as_array(classes, "classes").ravel()
        self.seats = find(data.classes.tolist(), self.classes)[data.labels]
        if (self.seats < 0).all() or len(set(self.classes.tolist())) < len(self.classes):
            raise InputError(
                f"the model's classes are {listing(self.classes.tolist())}, and the data's labels are "
                f"{listing(data.classes.tolist())}; give `classes`, the label of each output, each once"
            )
        methods = [getattr(model, name) for name in ("predict", "predict_proba") if hasattr(model, name)]
        if isinstance(model, LinearModel):
            if model.slopes.shape[1] != data.dimension:
                raise InputError(
                    f"the model takes {model.slopes.shape[1]} features and the data has {data.dimension}; "
                    "coef needs one row a class and one column a feature"
                )
            self._expect(len(model.slopes), "rows of coef")
            methods = [self._predict_exactly]
        if not methods and not callable(model):
            raise InputError(
                "the model must be a function, an object with predict or predict_proba, or "
                f"(coef, intercept), not {excerpt(model)}"
            )
        self.methods: list[Callable[[Any], Any]] = methods or [model]

    def _predict_exactly(self, batch: Any) -> Array:
        cells = as_array(batch, "the batch")
        return self.classes[self.model.choices(read(cells.reshape(len(cells), -1), "the batch"))]

    def _expect(self, count: int, what: str) -> None:
        if count != len(self.classes):
            raise InputError(
                f"the model's {what} stand for {count} classes, not {len(self.classes)} "
                f"({listing(self.classes.tolist())}); give `classes`, the label of each, in order"
            )

    def linear(self, choices: Array) -> LinearModel | None:
        """The model as a linear rule, if it is one. `choices` are its predictions on the data.

        `coef_` alone does not say so: a support vector machine votes among pairs of classes.
        """
        model = self.model
        if isinstance(model, LinearModel):
            return model
        fitted = all(hasattr(model, name) for name in ("coef_", "intercept_", "classes_", "predict"))
        if not fitted or (hasattr(model, "decision_function_shape") and len(self.classes) > 2):
            return None
        rule = LinearModel(model.coef_, model.intercept_)
        if rule.slopes.shape != (len(self.classes), self.data.dimension):
            return None
        chosen = find(choices.tolist(), self.classes)
        doubts = np.flatnonzero(chosen != rule.choices(self.data.points))
        # The model's own rounding may settle a near tie differently.
        points, slopes = self.data.points.floats(doubts), (rule.slopes * rule.step).astype(float).T
        scores = points @ slopes + rule.offsets.floats()
        sizes = (np.abs(points) @ np.abs(slopes) + np.abs(rule.offsets.floats())).max(axis=1)
        near = scores.max(axis=1) - scores[np.arange(len(doubts)), chosen[doubts]] <= 1e-5 * sizes
        return rule if (near & (chosen[doubts] >= 0)).all() else None

    def ask(self, batch: Callable[[], Any], count: int) -> list[Array]:
        """Each method's output. Each gets a batch of its own, in case it writes to it."""
        outputs = [np.array(as_array(method(batch()), "the model's output")) for method in self.methods]
        for output in outputs:
            if output.ndim not in (1, 2) or len(output) != count or not output.size:
                raise InputError(
                    f"the model must return one label or one row of probabilities a point; given {count} "
                    f"points, it returned the shape {output.shape}"
                )
        return [output.reshape(count, -1) for output in outputs]

    def answers(self, outputs: list[Array], rows: Array) -> Answers:
        """From each method's output on points whose sources are `rows`. The first method decides."""
        notes, everyone = [], np.arange(len(rows))
        tables = [self._table(output, by_class=k > 0) for k, output in enumerate(outputs)]
        choices = outputs[0][:, 0] if tables[0] is None else self.classes[tables[0].argmax(axis=1)]
        found = find(choices.tolist(), self.data.classes)
        strange = (found < 0) & (find(choices.tolist(), self.classes) < 0)
        if strange.any():
            names = listing(list(dict.fromkeys(choices[strange].tolist())))
            finding = f"the model predicts {names}, and the labels are {listing(self.data.classes.tolist())}"
            if strange.all():
                raise InputError(f"{finding}; make it return the labels, or one probability a class")
            notes.append(f"{finding}; such predictions count as errors")
        randomized, table = None, tables[-1]
        if table is not None and table.min() >= 0 and np.abs(table.sum(axis=1) - 1).max() <= TOLERANCE:
            seats = self.seats[rows]
            randomized = table[everyone, seats] / table.sum(axis=1) * (seats >= 0)
        elif table is not None:
            notes.append("the model's outputs are scores, not probabilities, so it has no randomized risk")
        return Answers((found == self.data.labels[rows]).astype(int), randomized, choices, notes)

    def _table(self, output: Array, by_class: bool) -> Array | None:
        """One number a class, or None for labels. A lone probability belongs to the second of two classes."""
        if output.shape[1] == 1 and not (by_class and len(self.classes) == 1):
            values = output[:, 0].tolist()
            chances = all(isinstance(value, float) and not (value < 0 or value > 1) for value in values)
            if not chances or len(self.classes) != 2 or (find(values, self.classes) >= 0).all():
                return None
            output = np.hstack([1 - output, output])
        self._expect(output.shape[1], "outputs")
        try:
            table = output.astype(float)
        except (TypeError, ValueError):
            raise InputError("the model must return one label or one row of numbers a point") from None
        if np.isnan(table).any():
            raise InputError("the model returned NaN; an audit needs an answer at every point")
        return table
