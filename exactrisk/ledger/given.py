"""Attacks and plans as users write them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from exactrisk.data import Dataset, Number, excerpt, is_list
from exactrisk.errors import InputError
from exactrisk.threats import Groups

# {rows: mass}, or a list of (rows, mass) or of a certificate's `groups`
GivenPlan: TypeAlias = Mapping[Any, Number] | Iterable[tuple[Sequence[int], Number] | Mapping[str, Any]]


def read_plan(data: Dataset, plan: Any) -> tuple[Groups, list[Any]]:
    """The sorted groups and the unread masses of {rows: mass}, [(rows, mass)] or a certificate's `groups`."""
    if not is_list(plan):
        raise InputError(f"an attack or a plan lists (rows, mass), such as [([0, 1], '1/6')], unlike {excerpt(plan)}")
    groups, masses = [], []
    for item in plan.items() if isinstance(plan, Mapping) else plan:
        pair: Any = (item.get("rows"), item.get("mass")) if isinstance(item, Mapping) else item
        rows = list(pair[0]) if isinstance(pair, list | tuple) and len(pair) == 2 and np.iterable(pair[0]) else []
        if not rows or not all(isinstance(row, Integral) and 0 <= int(row) < len(data) for row in rows):
            raise InputError(
                f"an attack or a plan lists (rows, mass), with rows from 0 to {len(data) - 1}, unlike {excerpt(item)}"
            )
        groups.append(sorted(rows))
        masses.append(pair[1])
    return Groups.of(groups), masses
