"""The checks of whole curves refuse proofs that leave a budget uncovered."""

from fractions import Fraction

import pytest

from exactrisk import Ball, CertificateError, Wasserstein, solve, verify
from exactrisk.data.dataset import as_dataset
from exactrisk.proof.jumps import check_corners, check_steps

DATA = as_dataset([0, 2, 10, 16], list("abab"))
HAIR = Fraction(1, 10**9)


def at(*budgets, metric="linf", data=DATA):
    return [solve(data, Ball(budget, metric)).certificate for budget in budgets]


def test_true_steps():
    check_steps(Ball(1, "linf").on(DATA), at(0, 1, 3), at(1 - HAIR, 3 - HAIR))


@pytest.mark.parametrize(
    ("flaw", "starts", "ends"),
    [
        ("may change", (0, 3), (3 - HAIR,)),  # a step is left out
        ("may change", (0, 2), (1 - HAIR,)),  # the jump comes earlier
        ("no jump", (0, 2), (2 - HAIR,)),
        ("need 1 ends", (0, 1), ()),
    ],
)
def test_false_steps(flaw, starts, ends):
    with pytest.raises(CertificateError, match=flaw):
        check_steps(Ball(1, "linf").on(DATA), at(*starts), at(*ends))


@pytest.mark.parametrize("other", [{"metric": "l1"}, {"data": as_dataset([0, 2, 10, 17], list("abab"))}])
def test_proofs_of_another_curve(other):
    with pytest.raises(CertificateError, match="another curve"):
        check_steps(Ball(1, "linf").on(DATA), at(0, 1), at(1 - HAIR, **other))


def test_corners():
    def on(*costs):  # the pairs cost 2 and 18, so the first is used up at a mean cost of 1/2
        return [solve(DATA, Wasserstein(mean_cost=cost)).certificate for cost in costs]

    geometry = Wasserstein(1).on(DATA)
    check_corners(geometry, on(0, "1/4"))
    check_corners(geometry, on("1/2", 3))
    for costs in ((0, 3), (3, 1)):
        with pytest.raises(CertificateError, match="may bend"):
            check_corners(geometry, on(*costs))


def test_a_corner_whose_upper_bound_alone_is_on_the_line():
    # Up to a mean cost of 1/2 the risk is half of it. That line still bounds it at 1, where it is only 1/4 + 1/36.
    start, early = (solve(DATA, Wasserstein(mean_cost=cost)) for cost in (0, "1/4"))
    end = verify(early.certificate.to_json() | {"threat": Wasserstein(1).to_json(), "upper": "1/2"}, DATA)
    assert end.certificate.multiplier == Fraction(1, 2)
    with pytest.raises(CertificateError, match="may bend"):
        check_corners(Wasserstein(1).on(DATA), [start.certificate, end.certificate])
