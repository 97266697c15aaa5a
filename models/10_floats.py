# %% [markdown]
# # 10. Why floats are not proofs
#
# A solver that prints "optimal" has worked to a tolerance, on a program that floats have built. Either step can
# be wrong. We use the attacker's and the defender's programs of lesson 1, with their matrix $A$:
#
# $$\min_{m \ge 0} \textstyle\sum_G m_G \text{ with } Am = w, \qquad \max_g w \cdot g \text{ with } A^\top g \le 1.$$
#
# The second is the dual, since $w \cdot g = m \cdot A^\top g \le \sum_G m_G$ for all feasible $m$ and $g$.

# %%
from fractions import Fraction as F
from itertools import combinations

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

from exactrisk import Ball, CertificateError, grade, load, solve, verify


def risks(pairs, w):
    """By the primal and by the dual, for data whose groups are pairs."""
    groups = [(i,) for i in range(len(w))] + pairs
    A = np.array([[i in G for G in groups] for i in range(len(w))], dtype=float)
    m, g = cp.Variable(len(groups), nonneg=True), cp.Variable(len(w))
    primal = cp.Problem(cp.Minimize(cp.sum(m)), [A @ m == w])
    dual = cp.Problem(cp.Maximize(w @ g), [A.T @ g <= 1])
    return 1 - primal.solve("HIGHS"), 1 - dual.solve("HIGHS")


print("two points that can meet:", risks([(0, 1)], np.array([0.5, 0.5])))

# %% [markdown]
# ## The wrong program, solved perfectly
#
# Iris is measured to a tenth of a centimetre, so at $\varepsilon = 0.15$ many balls just touch. In floating point,
# `5.4 - 5.1` exceeds `0.3`, and such **conflicts**, pairs that can meet, are lost. The gap is still zero: duality
# cannot see what was left out. The balls here are those of the metric `linf`: each feature may change by $\varepsilon$.

# %%
iris = load("iris")
X, y, w = iris.X, iris.y, np.full(150, 1 / 150)
across = [(i, j) for i, j in combinations(range(150), 2) if y[i] != y[j]]
in_floats = [(i, j) for i, j in across if np.abs(X[i] - X[j]).max() <= 0.3]
in_tenths = [(i, j) for i, j in across if np.abs(np.rint(10 * X[i]) - np.rint(10 * X[j])).max() <= 3]

exact = solve(X, y, Ball(0.15, "linf"))
print(len(in_floats), "conflicts in floats, and", len(in_tenths), "in truth; the risk is", exact.risk)
assert np.allclose(risks(in_floats, w), 5 / 150) and np.allclose(risks(in_tenths, w), float(exact.risk))

ax = plt.subplots(figsize=(7, 3), layout="compressed")[1]
excess = np.array([np.abs(X[i] - X[j]).max() - 0.3 for i, j in in_tenths])
errors, counts = np.unique(excess[np.abs(excess) < 1e-9], return_counts=True)
ax.bar_label(ax.bar([f"{error:+.1e}" for error in errors], counts, color=np.where(errors > 0, "C1", "C0")))
ax.set(title="Pairs that are exactly 0.3 apart: floats lose the orange ones", ylabel="pairs")
ax.set(xlabel="distance in floats, less 0.3", ylim=(0, 1.2 * counts.max()))
plt.show()

# %% [markdown]
# ## The right program, solved to a tolerance
#
# Here the whole risk is smaller than the solver's tolerance, and even than the spacing of floats near 1.

# %%
weights = [F(1, 10**20), 1 - F(1, 10**20)]
print("floats:", risks([(0, 1)], np.array(weights, dtype=float)))
tiny = solve([0, 1], ["a", "b"], Ball(1), weights=weights)
print("exact:", tiny.risk)
assert tiny.risk == F(1, 10**20)

# %% [markdown]
# ## A proof
#
# A **certificate** is an attack and potentials in fractions. The checker goes back to the raw data, and searches
# every group. Potentials that are too high by a hair, or that suit only the conflicts that floats found, fail.

# %%
proof = exact.certificate.to_json()
print("the groups that meet:", [group for group in proof["groups"] if len(group["rows"]) > 1])
assert verify(proof, X, y).upper == F(7, 150)

hair = grade([0, 1], ["a", "b"], Ball(1), potentials=["1/2", "0.50000000000000000001"])
print(hair)
assert not hair.valid

narrower = solve(X, y, Ball("0.1499", "linf")).certificate.to_json()
try:
    verify(narrower | {"threat": proof["threat"]}, X, y)
except CertificateError as flaw:
    print(flaw)
else:
    raise AssertionError("a false certificate passed")

# %% [markdown]
# ## Exercises
#
# Set `answer` in each cell. The lines after it check it.
#
# **1.** Find two numbers with one decimal whose balls of radius 0.1 touch, though floats say that they do not.

# %%
answer = 0.6, 0.8
marks = grade(answer, ["a", "b"], Ball(0.1), attack=[([0, 1], "1/2")])
print("In floats they are", abs(answer[1] - answer[0]), "apart.", marks)
assert all(round(x, 1) == x for x in answer) and abs(answer[1] - answer[0]) > 0.2 and marks.best

# %% [markdown]
# **2.** The points (0, 0), (6, 0) and (3, 4) all meet from $\varepsilon = 3.125$ on. Write, as text, a smaller
# budget that rounds to that same float. Answer with it and the risk there.

# %%
answer = "3.12499999999999999999", F(1, 2)
below = solve(load("three-points"), threat=Ball(answer[0]))
assert float(answer[0]) == 3.125 and F(answer[0]) < F(25, 8) and below.risk == answer[1]
print(below)
