# %% [markdown]
# # 5. The ghost
#
# A plan of lesson 0 puts mass on pairs. A **multimarginal** plan puts it on **tuples**, lists of $K$ points, and has
# a marginal for each seat. But groups have different sizes. García Trillos, Jacobs and Kim fill the empty seats with
# a **ghost**, an extra point as heavy as all the data $\mu$. With $K$ classes and
# $\nu = (\mu + \delta_{\text{ghost}}) / 2$, their (1.2) is
#
# $$\min_{\pi \ge 0} \sum_t c(t)\, \pi_t \quad\text{subject to}\quad \text{each of the } K \text{ marginals of }
# \pi \text{ is } \nu .$$
#
# A tuple costs $B^*$, the optimum of lesson 1, for the mass $1/K$ on each entry but the ghost. The minimum is
# $B^*/2$ (Theorem 2.8). For $K = 2$ (section 5.1), two ghosts cost 0. One point, or two that have different
# labels and can meet, cost $1/2$. Any other two cost 1.

# %%
from fractions import Fraction as F

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

from exactrisk import Ball, entropic_problem, grade, plot_problem, solve

X, y, eps = np.array([0, 1, 2, 5, 9]), np.array([0, 1, 0, 1, 0]), 1
w = np.full(len(X), 1 / len(X))
plot_problem(X, y, Ball(eps))
plt.show()

# %%
meet = (np.abs(np.subtract.outer(X, X)) <= 2 * eps) & np.not_equal.outer(y, y)
cost = np.pad(1 - meet / 2, (0, 1), constant_values=1 / 2)  # the ghost comes last
cost[-1, -1] = 0
nu = np.append(w, 1) / 2


def transport(cost, marginal):
    pi = cp.Variable(cost.shape, nonneg=True)
    marginals = [cp.sum(pi, axis=0) == marginal, cp.sum(pi, axis=1) == marginal]
    return cp.Problem(cp.Minimize(cp.sum(cp.multiply(cost, pi))), marginals).solve("HIGHS"), pi.value


def draw(matrices):
    axes = plt.subplots(1, len(matrices), figsize=(4.2 * len(matrices), 4), layout="compressed")[1]
    for ax, (title, matrix) in zip(axes, matrices.items(), strict=True):
        names = [*range(len(X)), "ghost"][: len(matrix)]
        ax.imshow(matrix, cmap="Blues", vmin=0, vmax=1.6 * matrix.max())
        ax.set(title=title, xticks=range(len(matrix)), yticks=range(len(matrix)), xticklabels=names, yticklabels=names)
        for i, j in np.argwhere(matrix > 1e-9):
            ax.text(j, i, F(matrix[i, j]).limit_denominator(100), ha="center", va="center")
    plt.show()


value, pi = transport(cost, nu)
draw({"The cost of each tuple": cost, f"The best plan costs {value:g}": pi})
exact = solve(X, y, Ball(eps), method="mot")
assert abs(1 - 2 * value - exact.risk) < 1e-7

# %% [markdown]
# ## The dual
#
# Each marginal gets a potential $\phi_j$. If $\phi_1(a) + \phi_2(b) \le c(a, b)$, then summing against $\pi$
# shows that $\sum_j \nu \cdot \phi_j$ is at most the plan's cost. The dual (2.12) maximizes that sum. The
# potentials of (3.13) are $g_i = \sum_j \phi_j(i) + \sum_j \phi_j(\text{ghost})$: add the constraints of
# $(i, \text{ghost})$ and $(\text{ghost}, i)$ to get $g_i \le 1$.

# %%
first, second = cp.Variable((len(nu), 1)), cp.Variable((1, len(nu)))
dual = cp.Problem(cp.Maximize(cp.sum(nu @ first) + cp.sum(second @ nu)), [first + second <= cost])
assert abs(dual.solve("HIGHS") - value) < 1e-7

sums = first.value.ravel() + second.value.ravel()
g = np.round(sums[:-1] + sums[-1], 6)
marks = grade(X, y, Ball(eps), potentials=g)
print(f"g = {g + 0}", marks, sep="\n")
assert marks.best

# %% [markdown]
# ## Symmetrization (Corollary 4.11)
#
# The cost ignores the order of a tuple, and the marginals are all the same. So a permuted optimal plan is
# optimal, and so is any mix of the two.

# %%
symmetric = (pi + pi.T) / 2
print("the symmetric plan costs", (cost * symmetric).sum(), "and has the marginal", symmetric.sum(axis=0))
assert np.allclose(symmetric.sum(axis=0), nu) and np.isclose((cost * symmetric).sum(), value)

# %% [markdown]
# ## Two classes need no ghost (section 5.1)
#
# Couple $\mu$ with itself, under the same cost. A point that sat beside the ghost now sits beside itself.
# Since the symmetric plan treats both seats alike, doubling it keeps the marginals, and the optimum is $B^*$.

# %%
direct = 2 * (symmetric[:-1, :-1] + np.diag(symmetric[:-1, -1]))
draw({"The symmetric plan": symmetric, "The plan without the ghost": direct})
assert np.allclose(direct.sum(axis=0), w) and np.isclose((cost[:-1, :-1] * direct).sum(), 2 * value)
assert abs(transport(cost[:-1, :-1], w)[0] - (1 - exact.risk)) < 1e-7

# %% [markdown]
# ## Exercises
#
# Set `answer` in each cell. The lines after it check it.
#
# Take three points with three labels, of which each two can meet, but not all three.
#
# **1.** What do the tuples (0, 1, 2), (0, 1, ghost) and (0, 0, 1) cost?

# %%
answer = [F(1, 2), F(1, 3), F(2, 3)]
triangle = [(0, 0), (6, 0), (3, 4)], ["a", "b", "c"], Ball(3)
tensor = entropic_problem(*triangle, form="mot").costs
assert np.allclose([tensor[0, 1, 2], tensor[0, 1, -1], tensor[0, 0, 1]], np.array(answer, dtype=float))
print("The costs of the tuples that start with point 0; the ghost is last:", tensor[0].round(3), sep="\n")

# %% [markdown]
# **2.** What is the optimum of (1.2) there?

# %%
answer = F(1, 4)
best = solve(*triangle, method="mot").details
assert best.primal.objective == answer
print({seats: str(mass) for seats, mass in best.coupling.items()})  # None is the ghost
