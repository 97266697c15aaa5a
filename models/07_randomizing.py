# %% [markdown]
# # 7. Why randomizing helps
#
# A **deterministic** classifier tosses no coin. It is right about a point under every attack, or it is not:
# $g_i \in \{0, 1\}$. In the **conflict graph**, an edge joins two points of different classes that can meet. The
# classifier can defend any set of points with no edge among them. So its best accuracy is an **integer program**,
#
# $$\max_g \sum_i w_i g_i \quad\text{subject to}\quad \sum_{i \in G} g_i \le 1, \quad g_i \in \{0, 1\},$$
#
# and the defender's program of lesson 1 is its **relaxation**: the same, with fractions allowed. Take five points on
# a ring, so that each can meet only its two neighbours.

# %%
from fractions import Fraction as F

import matplotlib.pyplot as plt
import pyomo.environ as pyo

from exactrisk import Ball, conflict_graph, grade, plot_problem, solve

X, y, ball = [(3, 0), (9, 0), (11, 6), (6, 10), (1, 6)], ["a", "b", "a", "b", "c"], Ball("3.5")
groups = [(i,) for i in range(5)] + list(conflict_graph(X, y, ball).edges)
print("the groups:", groups)
plot_problem(X, y, ball)
plt.show()


# %%
def optimum(model):
    pyo.SolverFactory("appsi_highs").solve(model)
    return pyo.value(model.value)


def defender(domain, limits):
    model = pyo.ConcreteModel()
    model.g = pyo.Var(range(5), domain=domain)
    model.value = pyo.Objective(expr=sum(model.g.values()) / 5, sense=pyo.maximize)
    model.group = pyo.ConstraintList()
    for G, limit in limits.items():
        model.group.add(sum(model.g[i] for i in G) <= limit)
    return model


limits = dict.fromkeys(groups, 1)
with_coin, without = defender(pyo.Reals, limits), defender(pyo.Binary, limits)
randomized, deterministic = optimum(with_coin), optimum(without)
print("accuracy with a coin:", randomized, "at g =", [g.value for g in with_coin.g.values()])
print("accuracy without:    ", deterministic, "at g =", [round(g.value) for g in without.g.values()])

# %% [markdown]
# ## The dual, and the gap
#
# Multiply each constraint by a mass $m_G \ge 0$. If the masses of each point add up to its weight, the sum of
# the constraints says $\sum_i w_i g_i \le \sum_G m_G\, \text{limit}_G$. The dual minimizes the right side. It is an
# attack, and it binds every classifier, so it cannot prove more than the relaxation does.
#
# An integer program needs a further argument. Add up the ring's five pairs: $2 \sum_i g_i \le 5$. For whole
# numbers that means $\sum_i g_i \le 2$. With this **odd cycle** as one more constraint, duality closes the gap.


# %%
def attacker(limits):
    model, sets = pyo.ConcreteModel(), list(limits)
    model.m = pyo.Var(range(len(sets)), domain=pyo.NonNegativeReals)
    model.value = pyo.Objective(expr=sum(limits[G] * model.m[k] for k, G in enumerate(sets)))
    model.weight = pyo.Constraint(
        range(5), rule=lambda _, i: sum(model.m[k] for k, G in enumerate(sets) if i in G) == 1 / 5
    )
    return model


for known, accuracy in ((limits, randomized), (limits | {(0, 1, 2, 3, 4): 2}, deterministic)):
    model = attacker(known)
    assert abs(optimum(model) - accuracy) < 1e-7
    masses = {G: round(m.value, 6) for G, m in zip(known, model.m.values(), strict=True) if m.value > 1e-9}
    print(f"the masses {masses} prove an accuracy of at most {accuracy:g}")

# %% [markdown]
# The **price of not randomizing** is the deterministic optimal risk less the randomized one.

# %%
exact = solve(X, y, ball, deterministic=True)
print(exact)
assert abs(1 - exact.risk - deterministic) < 1e-7 and abs(1 - exact.details.randomized.risk - randomized) < 1e-7
assert exact.details.price == F(1, 10)

left, right = plt.subplots(1, 2, figsize=(10, 4.4), layout="compressed")[1]
exact.details.randomized.plot(left, legend=False)
exact.plot(right)
plt.show()

# %% [markdown]
# The proof of `exact` holds such an argument. On larger data it splits into cases, each with its own odd cycles.
#
# ## Exercises
#
# Set `answer` in each cell. The lines after it check it.
#
# **1.** Give the last point the label "a", so that only two classes remain. What is the price of not
# randomizing? (A conflict graph on two classes has no odd cycle.)

# %%
answer = 0
two = solve(X, [*y[:4], "a"], ball, deterministic=True)
assert two.details.price == answer
print(two)

# %% [markdown]
# **2.** Take the $K$ unit vectors of $\mathbb{R}^K$, with $K$ labels, at $\varepsilon = 3/4$. Each two can meet,
# and no three. Write the price as a function of $K$, with the fractions `F`.


# %%
def answer(K):
    return F(1, 2) - F(1, K)


for K in (3, 4, 8):
    corners = [[int(i == j) for j in range(K)] for i in range(K)]
    assert solve(corners, range(K), Ball("3/4"), deterministic=True).details.price == answer(K)
    print(f"{K} classes: the price is {answer(K)}")

# %% [markdown]
# **3.** Give the ring the weights 3, 1, 1, 1, 1. Find potentials of 0 and 1 that no coin improves on.

# %%
answer = [1, 0, 1, 0, 0]
marks = grade(X, y, ball, weights=[3, 1, 1, 1, 1], potentials=answer)
print(marks)
assert set(answer) <= {0, 1} and marks.best
