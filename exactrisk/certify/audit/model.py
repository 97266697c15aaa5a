"""Ask a user's model about points, and make sense of its answers."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from exactrisk.certify.audit.linear import LinearModel
from exactrisk.data import Array, Dataset, as_array, excerpt, listing, read
from exactrisk.data.arrays import is_frame
from exactrisk.errors import InputError
from exactrisk.points.codec import places_of

TOLERANCE = 2e-3  # of a sum of probabilities; half precision needs this much


class Predictor(Protocol):
    def predict(self, points: Any, /) -> Any: ...


# An object with `predict` or `predict_proba`, such a function, a torch module, or (coef, intercept).
Model: TypeAlias = Predictor | Callable[..., Any] | LinearModel | tuple[ArrayLike, ArrayLike]


class Answers(NamedTuple):
    """For each point, the model's chance of giving the point's own label."""

    argmax: Array  # 0 or 1
    randomized: Array | None
    choices: Array  # the labels that it gave
    notes: list[str]


class UserModel:
    """A function, a torch module, an object with `predict` or `predict_proba`, a `LinearModel` or `(coef, intercept)`.

    `X` is the data as the user gave it, whose form the batches take.
    """

    def __init__(self, model: Any, data: Dataset, classes: Any = None, X: Any = None) -> None:
        if isinstance(model, tuple) and len(model) == 2:
            model = LinearModel(*model)
        if isinstance(model, LinearModel):
            model = model.for_columns(data.columns)
        self.data, self.source, self.X = data, model, X
        self.owner = owner = getattr(model, "__self__", model)
        torch = sys.modules.get("torch")  # loaded already, if the model is one of its modules
        self.torch: Any = torch if torch and isinstance(owner, torch.nn.Module) else None
        if classes is None:
            classes = model.classes if isinstance(model, LinearModel) else getattr(owner, "classes_", None)
        self.classes = data.classes if classes is None else as_array(classes, "classes").ravel()
        self.seats = places_of(data.classes.tolist(), self.classes)[data.labels]
        if (self.seats < 0).all() or len(set(self.classes.tolist())) < len(self.classes):
            raise InputError(
                f"the model's classes are {listing(self.classes.tolist())}, and the data's labels are "
                f"{listing(data.classes.tolist())}; give `classes`, the label of each output, each once"
            )
        methods = [getattr(model, name) for name in ("predict", "predict_proba") if hasattr(model, name)]
        if isinstance(model, LinearModel):
            if data.mixed:
                raise InputError("coefficients need a table of numbers without gaps; give the whole fitted pipeline")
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
        return self.classes[self.source.choices(read(cells.reshape(len(cells), -1), "the batch"))]

    def _expect(self, count: int, what: str) -> None:
        if count != len(self.classes):
            raise InputError(
                f"the model's {what} stand for {count} classes, not {len(self.classes)} "
                f"({listing(self.classes.tolist())}); give `classes`, the label of each, in order"
            )

    def call(self, method: Callable[[Any], Any], points: Array) -> Array:
        """The method's output. It gets a copy of the points, in case it writes to them."""
        points = points.reshape(len(points), *self.data.shape)
        output = self._run_module(method, points) if self.torch else method(self._dressed(points))
        return np.array(as_array(output, "the model's output"))

    def _dressed(self, points: Array) -> Any:
        """As a data frame if X is one or the model was fitted on one, and as a tensor if X is one."""
        X, columns = self.X, self.data.columns
        names: Any = getattr(self.owner, "feature_names_in_", None)
        if is_frame(X) or (names is not None and len(names) == self.data.dimension):
            import pandas

            columns = X.columns if is_frame(X) else columns if columns and set(columns) == set(names) else names
            frame = pandas.DataFrame(points.reshape(len(points), -1), columns=columns, copy=True).infer_objects()
            return frame if is_frame(X) else frame[names]
        if hasattr(X, "new_tensor"):
            kind = None if points.dtype == self.data.dtype else getattr(sys.modules["torch"], points.dtype.name)
            return X.new_tensor(points, dtype=kind)
        return points.copy()

    def _run_module(self, method: Callable[[Any], Any], points: Array) -> Any:
        """In its own precision and on its own device, with dropout off and its statistics left alone."""
        torch = self.torch
        like = next(self.owner.parameters(), torch.zeros(0))
        modes = {module: module.training for module in self.owner.modules()}
        try:
            self.owner.eval()
            with torch.no_grad():
                return method(torch.tensor(points, dtype=like.dtype, device=like.device))
        finally:
            for module, training in modes.items():
                module.training = training

    def ask(self, points: Array) -> list[Array]:
        """Each method's output, with one line a point."""
        outputs, count = [self.call(method, points) for method in self.methods], len(points)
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
        found = places_of(choices.tolist(), self.data.classes)
        strange = (found < 0) & (places_of(choices.tolist(), self.classes) < 0)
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
            if not chances or len(self.classes) != 2 or (places_of(values, self.classes) >= 0).all():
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
