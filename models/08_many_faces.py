# %% [markdown]
# # 8. Five definitions of risk, and the capacity inequality
#
# So far the classifier was unknown. Now fix one, and ask for its risk under attack. Pydi and Jog compare five
# definitions. Their equation numbers are in brackets.
#
# | Name | The risk is |
# |---|---|
# | **Minkowski expansion** (2) | the mass whose ball touches a place where the classifier gets its label wrong |
# | **Closed expansion** (8) | the mass whose distance from those places, an infimum, is at most $\varepsilon$ |
# | **Transport maps** (3) | the error after each point has moved to one place in its ball, at worst |
# | **Markov kernels** (4) | the error after each point has moved at random within its ball, at worst |
# | **$W_\infty$ balls** (5) | the worst error on any measure that a plan reaches with no move above $\varepsilon$ |
#
# On a path of seven places, let $\ell_{iz}$ be 1 if the classifier mislabels point $i$ at $z$. A kernel moves each
# point at random within its ball, so its risk is a linear program:
#
# $$\max_{\kappa \ge 0} \sum_{i,z} w_i\, \kappa_{iz}\, \ell_{iz}
# \quad\text{subject to}\quad \sum_{z \text{ in reach}} \kappa_{iz} = 1.$$

# %%
from fractions import Fraction as F

import cvxpy as cp
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd

from exactrisk import Ball, Intervals, capacity_inequality, faces

path, prediction = nx.path_graph(7), np.array(list("aaabbbb"))
X, y = np.array([0, 2, 4, 6]), np.array(list("aabb"))
w = np.full(len(X), 1 / len(X))
reach = nx.floyd_warshall_numpy(path)[X] <= 1
loss = np.not_equal.outer(y, prediction)

for title, matrix in {"The loss of each point at each place:": loss, "Its reach:": reach}.items():
    print(title, pd.DataFrame(matrix.astype(int), [f"{k} at {x}" for x, k in zip(X, y, strict=True)]), sep="\n")

kernel = cp.Variable(reach.shape, nonneg=True)
primal = cp.Problem(
    cp.Maximize(w @ cp.sum(cp.multiply(loss, kernel), axis=1)), [cp.sum(kernel, axis=1) == 1, kernel[~reach] == 0]
)

# %% [markdown]
# ## The dual is the expansion
#
# Give the constraint of point $i$ the multiplier $w_i u_i$. If $u_i \ge \ell_{iz}$ for every $z$ in reach, then
# $\sum_i w_i u_i$ bounds the risk of every kernel. The least such $u_i$ is 1 exactly if the point's ball touches
# an error: $u$ marks the Minkowski expansion. And a vertex of the primal moves each point to one place, which
# is a map. So duality proves three of the definitions equal (Theorems 3 and 4).

# %%
u = cp.Variable(len(X))
dual = cp.Problem(cp.Minimize(w @ u), [u[i] >= float(loss[i, z]) for i, z in np.argwhere(reach)])

five = faces(X, y, Ball(1), prediction, space=path)
print(five)
assert five.agree and np.allclose([primal.solve("HIGHS"), dual.solve("HIGHS")], float(five.kernels))
print("u =", u.value + 0, "and the best kernel:", kernel.value + 0, sep="\n")

# %% [markdown]
# ## Where closed expansion differs
#
# On the line, let the classifier say "dog" on the open set $(0, \infty)$. A cat at $-1$ is at distance 1 from
# that set, but a move of length 1 ends at 0, outside it. Only closed expansion charges for this cat.


# %%
def draw(sets, title, span):
    """One line for each set. A filled end belongs to the set, and a hollow one does not."""
    ax = plt.subplots(figsize=(7.5, 0.9 + 0.42 * len(sets)), layout="compressed")[1]
    for line, region in enumerate(sets.values()):
        for (low, _), (high, _) in region.pieces():
            ax.plot(np.clip([float(low), float(high)], *span), [line, line], f"C{line}", lw=3)
        for end in region.ends:
            ax.plot(float(end), line, f"C{line}o", ms=8, mfc=None if end in region else "white")
    ax.set(title=title, xlim=span, ylim=(len(sets) - 0.5, -0.5), yticks=range(len(sets)), yticklabels=sets)
    ax.grid(axis="x")
    plt.show()


dog = Intervals("(0, inf)")
expansions = {"Minkowski expansion": dog.expand(1), "closed expansion": dog.expand_closed(1)}
draw({'says "dog"': dog, **expansions, "the cat": Intervals("{-1}")}, "One point makes the difference", (-3, 3))

edge = faces([-1, 3], ["cat", "dog"], Ball(1), "(0, inf)")
print(edge)
assert edge.closed == F(1, 2) and edge.minkowski == edge.maps == edge.kernels == edge.w_infinity == 0

# %% [markdown]
# ## The capacity inequality
#
# Let $v(A)$ be the mass within $\varepsilon$ of a set $A$. It is no measure, since it does not add up over
# disjoint sets. But it is a **2-alternating capacity**
# (Lemma 5.3):
#
# $$v(A \cup B) + v(A \cap B) \le v(A) + v(B).$$
#
# The expansion of a union is the union of the expansions. That of an intersection can be smaller than their
# intersection, because a point can be near both sets and near no common point.

# %%
terms = capacity_inequality(["[0, 4]"], Ball(1), "[0, 1]", "[2, 3]")  # mass spread evenly over [0, 4]
print(terms.union, "+", terms.intersection, "<=", terms.first, "+", terms.second)
assert terms.holds and terms.slack == F(1, 4)

A, B = Intervals("[0, 1]"), Intervals("[2, 3]")
sets = {"A": A, "B": B, "near A": A.expand(1), "near B": B.expand(1), "near both": A.expand(1) & B.expand(1)}
draw(sets, "A and B have no common point, but [1, 2] is near both", (-2, 5))

# %% [markdown]
# ## Exercises
#
# Set `answer` in each cell. The lines after it check it.
#
# **1.** Change the dog's region at one point only, so that all five risks of `edge` agree. Write it as text,
# such as `"(0, 2) [3, inf) {-5}"`.

# %%
answer = "[0, inf)"
changed = (Intervals(answer) & ~dog) | (dog & ~Intervals(answer))
risks = faces([-1, 3], ["cat", "dog"], Ball(1), answer)
print(f"You have changed {changed}.", risks, sep="\n")
assert [low == high for (low, _), (high, _) in changed.pieces()] == [True] and risks.agree

# %% [markdown]
# **2.** Keep $A = [0, 1]$ in `terms`. Find a set $B$ within $[0, 4]$, not inside $A$ and not holding all
# of it, that makes the inequality an equality.

# %%
answer = "[1, 2]"
B = Intervals(answer)
terms = capacity_inequality(["[0, 4]"], Ball(1), A, B)
print(terms.union, "+", terms.intersection, "against", terms.first, "+", terms.second)
assert B & ~A and A & ~B and not B & ~Intervals("[0, 4]") and terms.slack == 0
