# %% [markdown]
# # 1. Weak and strong duality on three points
#
# Three points have three labels, and weights $w_0 \ge w_1 \ge w_2$ that add up to 1. An attacker may move
# mass by a distance of $\varepsilon$ at most, that is, within the point's **ball**. Labels stay. A classifier may
# toss coins. Its **accuracy** is the mass that it labels correctly after the attack, and its **risk** is the rest.
# How accurate can a classifier be?

# %%
from fractions import Fraction as F

import matplotlib.pyplot as plt
import pandas as pd
import pyomo.environ as pyo

from exactrisk import Ball, grade, plot_problem, plot_regions, solve

points, labels = [(0, 0), (6, 0), (3, 4)], ["a", "b", "c"]
for eps, ax in zip((2, 3, 4), plt.subplots(1, 3, figsize=(11, 3.6), layout="compressed")[1], strict=True):
    plot_problem(points, labels, Ball(eps), ax=ax, legend=eps == 4)
plt.show()

# %% [markdown]
# ## The attacker's program
#
# A **group** is a set of points, with different labels, whose balls share a point: their **meeting point**. If the
# attacker moves a mass $m_G$ of each member there, any classifier is right about only $m_G$ of it all. A point
# that stays is a group of one. An **attack** is a mass for each group, and the best one solves
#
# $$B^* = \min_{m \ge 0} \sum_G m_G \quad\text{subject to}\quad \sum_{G \ni i} m_G = w_i .$$
#
# This is the **primal** program, (3.6) of García Trillos, Jacobs and Kim. Its matrix has a line for each point and
# a column for each group. Here it is at $\varepsilon = 3$, where each two can meet, but not all three.

# %%
# The radius at which each group first meets: half a side, and for all three the circumradius.
radii = {(0,): 0, (1,): 0, (2,): 0, (0, 2): 2.5, (1, 2): 2.5, (0, 1): 3, (0, 1, 2): 3.125}


def meeting(eps):
    return [G for G, radius in radii.items() if radius <= eps]


def optimum(model):
    pyo.SolverFactory("appsi_highs").solve(model)
    return pyo.value(model.value)


def attacker(w, groups):
    model = pyo.ConcreteModel()
    model.m = pyo.Var(range(len(groups)), domain=pyo.NonNegativeReals)
    model.value = pyo.Objective(expr=sum(model.m.values()))
    model.weight = pyo.Constraint(
        range(len(w)), rule=lambda _, i: sum(model.m[k] for k, G in enumerate(groups) if i in G) == float(w[i])
    )
    return model


thirds, groups = [F(1, 3)] * 3, meeting(3)
primal = attacker(thirds, groups)
print("B* =", optimum(primal))
matrix = pd.DataFrame({str(G): [int(i in G) for i in range(3)] for G in groups}, ["point 0", "point 1", "point 2"])
print(matrix, "\nmasses:", {G: round(primal.m[k].value, 4) + 0 for k, G in enumerate(groups)})

# %% [markdown]
# ## The dual
#
# Multiply the constraint of point $i$ by a number $g_i$, its **potential**, and add up:
#
# $$\sum_i w_i g_i = \sum_G m_G \sum_{i \in G} g_i .$$
#
# If $\sum_{i \in G} g_i \le 1$ for every group, the right side is at most $\sum_G m_G$. That is **weak
# duality**: any such potentials bound every attack. The best bound is the **dual**, the defender's program (3.13),
#
# $$\max_g \sum_i w_i g_i \quad\text{subject to}\quad \sum_{i \in G} g_i \le 1 \text{ for every group } G.$$
#
# Read $g_i$ as the chance of being right about point $i$, wherever it is moved.


# %%
def defender(w, groups):
    model = pyo.ConcreteModel()
    model.g = pyo.Var(range(len(w)))
    model.value = pyo.Objective(expr=sum(float(w[i]) * model.g[i] for i in model.g), sense=pyo.maximize)
    model.group = pyo.ConstraintList()
    for G in groups:
        model.group.add(sum(model.g[i] for i in G) <= 1)
    return model


dual = defender(thirds, groups)
print("the dual's optimum:", optimum(dual), "at g =", [g.value for g in dual.g.values()])

# %% [markdown]
# An attack proves that the risk is at least something, and potentials that it is at most something. `grade` checks
# both in exact arithmetic. A poor attack and poor potentials leave a **gap**.

# %%
poor = grade(points, labels, Ball(3), attack=[([0, 1], "1/3")], potentials=[1, 0, 0])
print(poor)
assert (poor.lower, poor.upper) == (F(1, 3), F(2, 3))

# %% [markdown]
# ## Strong duality: the cases of section 5.2
#
# **Strong duality** says that the best ones leave none: the two optima are equal. The **optimal risk** is $1 - B^*$.
#
# | Case | Who can meet | $B^*$ |
# |---|---|---|
# | 1 | no two | $1$ |
# | 2 | all three | $w_0$ |
# | 3 | only points 0 and 1 | $w_0 + w_2$ |
# | 4 (i) | each two, but not all three, and $w_0 < 1/2$ | $1/2$ |
# | 4 (ii) | the same, and $w_0 \ge 1/2$ | $w_0$ |

# %%
even, skewed = [F(2, 5), F(7, 20), F(1, 4)], [F(3, 5), F(1, 4), F(3, 20)]
cases = {
    "1": (points, 2, even, meeting(2), 1),
    "2": (points, 4, even, meeting(4), even[0]),
    "3": ([(0, 0), (6, 0), (3, 9)], 3, even, [(0,), (1,), (2,), (0, 1)], even[0] + even[2]),
    "4 (i)": (points, 3, even, meeting(3), F(1, 2)),
    "4 (ii)": (points, 3, skewed, meeting(3), skewed[0]),
}
for name, (X, eps, w, groups, formula) in cases.items():
    primal, dual = optimum(attacker(w, groups)), optimum(defender(w, groups))
    exact = solve(X, labels, Ball(eps), weights=w)
    print(f"case {name}: primal {primal:.4f}, dual {dual:.4f}, potentials {exact.potentials.strings()}")
    assert abs(primal - formula) < 1e-7 and abs(dual - formula) < 1e-7 and 1 - exact.risk == formula

# %% [markdown]
# In case 4 (i) each potential is $1/2$: where two balls overlap, the best classifier tosses a coin.

# %%
left, right = plt.subplots(1, 2, figsize=(11, 4), layout="compressed")[1]
solution = solve(points, labels, Ball(3))
solution.plot(left)
plot_regions(solution, right)
plt.show()

# %% [markdown]
# ## Complementary slackness
#
# The **slack** of a group is $1 - \sum_{i \in G} g_i$, and its constraint is **tight** if that is 0. By the sum
# above, the gap is $\sum_G m_G \cdot \text{slack}_G$. So two solutions are both optimal exactly if every group with
# mass is tight.

# %%
groups = meeting(3)
best_attack, g = attacker(thirds, groups), solution.potentials
optimum(best_attack)
slackness = pd.DataFrame(
    {"mass": [m.value + 0 for m in best_attack.m.values()], "slack": [1 - sum(g[i] for i in G) for G in groups]},
    map(str, groups),
)
print(slackness)
assert (slackness["mass"] * slackness["slack"] == 0).all()

# %% [markdown]
# ## Exercises
#
# Set `answer` in each cell. The lines after it check it.
#
# **1.** In case 4 (i), with the weights `even`, find the optimal attack, written like `[([0, 1], "1/5")]`. By
# complementary slackness no mass stays, since each $g_i \le 1$ has slack: that leaves three equations for three pairs.

# %%
answer = [([0, 1], "1/4"), ([0, 2], "3/20"), ([1, 2], "1/10")]
marks = grade(points, labels, Ball(3), weights=even, attack=answer)
print(marks)
assert marks.best, "not optimal yet"

# %% [markdown]
# **2.** At $\varepsilon = 2.5$ only the pairs (0, 2) and (1, 2) meet. Give optimal potentials for `even`.

# %%
answer = [1, 1, 0]
marks = grade(points, labels, Ball(2.5), weights=even, potentials=answer)
print(marks)
assert marks.best, "not optimal yet"

# %% [markdown]
# **3.** At $\varepsilon = 3.125$, the potentials $(1/2, 1/2, 1/2)$ break one constraint. Of which group?

# %%
answer = (0, 1, 2)
marks = grade(points, labels, Ball(3.125), potentials=["1/2"] * 3)
assert [flaw.rows for flaw in marks.flaws] == [tuple(sorted(answer))]
print(marks)
