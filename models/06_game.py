# %% [markdown]
# # 6. The game and its saddle point
#
# The defender chooses probabilities $f_k(z)$ at each location. The attacker chooses a plan $\pi_{iz}$ that
# moves each point within its ball. The accuracy
#
# $$U(f, \pi) = \sum_{i,z} \pi_{iz}\, f_{y_i}(z)$$
#
# is linear in each choice. Whoever commits first seems worse off: $\max_f \min_\pi U \le \min_\pi \max_f U$.
# A **saddle point** is a pair $(f, \pi)$ from which neither player gains by changing alone.
# We play on a ring of ten places, with a point on every second one, and moves of one step.

# %%
from fractions import Fraction as F

import cvxpy as cp
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd

from exactrisk import Ball, FiniteSpace, grade, plot_problem, plot_regions, solve

ring = nx.cycle_graph(10)
X, y = np.array([0, 2, 4, 6, 8]), np.array([0, 1, 0, 1, 2])
w = np.full(len(X), 1 / len(X))
reach = nx.floyd_warshall_numpy(ring)[X] <= 1
in_class = np.equal.outer(np.unique(y), y)

space = FiniteSpace.from_graph(ring, Ball(1))
plot_problem(X, y, space)
plt.show()


# %%
def show(title, matrix, line):
    lines = [f"{line} {k}" for k in range(len(matrix))]
    print(f"{title}, by location:", pd.DataFrame(matrix, lines).round(3) + 0, sep="\n")


def worst_case(f):
    """The attacker answers a classifier: each point goes where its class is least likely."""
    return w @ np.where(reach, f[y], np.inf).min(axis=1)


def best_reply(pi):
    """The defender answers an attack: each place gets its heaviest class."""
    return (in_class @ pi).max(axis=0).sum()


show("Where each point can go", reach.astype(int), "point")
print("Always answering class 0 keeps an accuracy of", worst_case(np.eye(3)[[0] * 10].T))
print("Never moving allows an accuracy of", best_reply(np.eye(10)[X] * w[:, None]))

# %% [markdown]
# ## Two programs, dual to each other
#
# If the attacker commits first, the inner maximum becomes a variable $\lambda(z) \ge \sum_{y_i = k} \pi_{iz}$.
# That is the barycenter program (2.8). If the defender does, the inner minimum becomes a variable
# $g_i \le f_{y_i}(z)$ for each $z$ in reach. That is (3.12).
#
# The second is the dual of the first. Multiply $\lambda(z) \ge \sum_{y_i = k} \pi_{iz}$ by $f_k(z)$ and add up:
# $\sum_z \lambda(z) \ge U(f, \pi) \ge \sum_i w_i g_i$. Strong duality makes this an equality at the optima,
# which is the **minimax theorem**: it does not matter who commits first.

# %%
pi, lam = cp.Variable(reach.shape, nonneg=True), cp.Variable(len(ring))
attacker_first = cp.Problem(
    cp.Minimize(cp.sum(lam)),
    [cp.sum(pi, axis=1) == w, pi[~reach] == 0, *(lam >= members @ pi for members in in_class)],
)
f, g = cp.Variable((len(in_class), len(ring)), nonneg=True), cp.Variable(len(X))
defender_first = cp.Problem(
    cp.Maximize(w @ g), [cp.sum(f, axis=0) == 1, *(g[i] <= f[y[i], z] for i, z in np.argwhere(reach))]
)
values = attacker_first.solve("HIGHS"), defender_first.solve("HIGHS")
print("attacker first, defender first:", *values)
show("The attacker's plan", pi.value, "point")
show("The defender's probabilities", f.value, "class")
assert np.allclose([*values, best_reply(pi.value), worst_case(f.value)], 1 / 2)

# %% [markdown]
# ## The saddle point (Corollary 4.7)
#
# The groups give the attack, and the potentials give the classifier. Neither player gains by changing alone.

# %%
exact = solve(X, y, space)
f_star = exact.classifier.predict_proba(list(ring)).T
pi_star = np.zeros(reach.shape)
np.add.at(pi_star, (exact.attack.sources, exact.attack.points), exact.attack.masses)
assert exact.risk == F(1, 2) and np.allclose([worst_case(f_star), best_reply(pi_star)], 1 / 2)

left, right = plt.subplots(1, 2, figsize=(12, 4.4), layout="compressed")[1]
exact.plot(left)
plot_regions(exact, right)
plt.show()

# %% [markdown]
# ## Exercises
#
# Set `answer` in each cell. The lines after it check it.
#
# **1.** The classifier that gives each class the chance 1/3 everywhere is not optimal. What accuracy does it
# keep against its worst attack, and what against the optimal attack `pi_star`?

# %%
answer = F(1, 3), F(1, 3)
uniform = np.full(f_star.shape, 1 / 3)
assert np.allclose([worst_case(uniform), (pi_star * uniform[y]).sum()], np.array(answer, dtype=float))
print("against the worst attack, and against pi_star:", *answer)

# %% [markdown]
# **2.** Give the points the weights 4, 1, 1, 1, 1. Give optimal potentials, one a point. Can they all be 0 or 1,
# so that no coin is needed?

# %%
answer = [1, 0, 1, 0, 0]
marks = grade(X, y, space, weights=[4, 1, 1, 1, 1], potentials=answer)
print(marks)
assert marks.best, "not optimal yet"
