# %% [markdown]
# # 3. The generalized barycenter
#
# Now the attacker may move mass anywhere, but pays the **penalty** $c(x, z)$ for each unit. The risk is then the
# error less the attacker's cost.
#
# After an attack, class $k$ has the mass $m_k(z)$ at the location $z$: its **perturbed measure**. The best classifier
# answers with the heaviest class there, so its accuracy is $\sum_z \lambda(z)$, where $\lambda = \max_k m_k$. This
# $\lambda$ is the **generalized barycenter**. The barycenter of lesson 0 had to equal each moved measure; this one
# need only cover them, and pays for its own mass. The attacker solves (2.8) of García Trillos, Jacobs and Kim:
#
# $$B^* = \min_{\lambda,\, \pi \ge 0} \sum_z \lambda(z) + \sum_{i,z} c(x_i, z)\, \pi_{iz}
# \quad\text{subject to}\quad \sum_z \pi_{iz} = w_i, \quad \lambda(z) \ge \sum_{i : y_i = k} \pi_{iz}.$$
#
# Here $c(x, z) = |x - z|^2 / \tau$. A set of points then meets most cheaply at its mean, and $\lambda$ needs
# no other locations (Corollary 3.12).

# %%
from fractions import Fraction as F
from itertools import combinations

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from exactrisk import Penalty, grade, plot_perturbed, solve

X, y, tau = np.array([-3, 0, 3]), np.array([0, 1, 2]), 15
w = np.full(len(X), 1 / len(X))
sites = np.unique([np.mean(part) for size in (1, 2, 3) for part in combinations(X, size)])
cost = np.subtract.outer(X, sites) ** 2 / tau
in_class = np.equal.outer(np.unique(y), y)


def show(title, matrix, line):
    lines = [f"{line} {k}" for k in range(len(matrix))]
    print(f"{title}, by location:", pd.DataFrame(matrix, lines, sites).round(3) + 0, sep="\n")


show("The cost of each move", cost, "point")

# %%
lam, pi = cp.Variable(len(sites)), cp.Variable(cost.shape, nonneg=True)
primal = cp.Problem(
    cp.Minimize(cp.sum(lam) + cp.sum(cp.multiply(cost, pi))),
    [cp.sum(pi, axis=1) == w, *(lam >= members @ pi for members in in_class)],
)
print("B* =", primal.solve("HIGHS"))
show("The best plan", pi.value, "point")

# %% [markdown]
# ## The dual
#
# Give the equalities multipliers $g_i$, and the inequalities $f_k(z) \ge 0$. Add each constraint, times its
# multiplier, to the objective. The result is the **Lagrangian**,
#
# $$\sum_i w_i g_i + \sum_z \lambda(z) \Big(1 - \sum_k f_k(z)\Big)
# + \sum_{i,z} \pi_{iz} \big(c(x_i, z) + f_{y_i}(z) - g_i\big).$$
#
# It is bounded below only if no bracket is negative. So the multipliers $f(z)$ are **a classifier**, and $g_i$
# is at most its payoff after the worst move of point $i$, a $c$-transform as in lesson 0. That is (3.12):
#
# $$\max_{f \ge 0,\ \sum_k f_k \le 1}\ \sum_i w_i \min_z \big[f_{y_i}(z) + c(x_i, z)\big].$$

# %%
f = cp.Variable((len(in_class), len(sites)), nonneg=True)
dual = cp.Problem(cp.Maximize(w @ cp.min(f[y] + cost, axis=1)), [cp.sum(f, axis=0) <= 1])

exact = solve(X, y, Penalty(tau), method="barycenter")
print("primal", primal.value, "dual", dual.solve("HIGHS"), "exact", 1 - exact.risk)
show("The classifier f", f.value, "class")
assert exact.risk == F(4, 15) and abs(primal.value - 11 / 15) < 1e-7 and abs(dual.value - 11 / 15) < 1e-7

# %% [markdown]
# ## The barycenter as the penalty falls
#
# A larger $\tau$ makes moves cheaper. At first nothing moves, and $\lambda$ has the mass 1. In the end all three
# classes lie on one another, and a mass of 1/3 covers them.

# %%
for scale, ax in zip((4, 6, 15), plt.subplots(3, figsize=(8, 7), layout="compressed")[1], strict=True):
    solution = solve(X, y, Penalty(scale))
    print(f"tau = {scale}: lambda =", {str(z): str(mass) for (z,), mass in solution.barycenter.items()})
    plot_perturbed(solution, ax).set(title=f"The perturbed measures at tau = {scale}", xlim=(-3.5, 3.5))
plt.show()

# %% [markdown]
# At $\tau = 15$ all three points meet at 0. The outer two would cost $18/15$ as a pair, more than the 1 that their
# meeting gains, yet they belong to the best group. A solver that drops such pairs gets 7/30.
#
# ## Exercises
#
# Set `answer` in each cell. The lines after it check it.
#
# **1.** Up to which $\tau$ is the optimal risk 0? (When does the cheapest pair cost 1?)

# %%
answer = F(9, 2)
at, above = (grade(X, y, Penalty(F(answer) + more), potentials=[1, 1, 1]) for more in (0, F(1, 10**9)))
print("At your tau:", at, "Just above it:", above, sep="\n")
assert at.valid and not above.valid

# %% [markdown]
# **2.** For large $\tau$ all the mass meets at 0. Write the risk as a function of $\tau$, with the fractions `F`.


# %%
def answer(tau):
    return F(2, 3) - F(6, tau)


for large in (20, 100, 1000):
    print(f"tau = {large}: you say {answer(large)}")
    assert grade(X, y, Penalty(large), attack=[([0, 1, 2], "1/3")]).lower == answer(large)

# %% [markdown]
# **3.** Under a penalty, the potentials of a group may add up to 1 plus the cost of its meeting. Give optimal
# potentials at $\tau = 15$.

# %%
answer = ["9/10", "2/5", "9/10"]
marks = grade(X, y, Penalty(15), potentials=answer)
print(marks)
assert marks.best, "not optimal yet"
