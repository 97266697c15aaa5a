# %% [markdown]
# # 4. The strata
#
# Sort the attack by which classes meet. For each set $A$ of classes, a **stratum**, the part $\mu_A(i)$ of
# each point of those classes moves onto one common measure $\lambda_A$. This is (3.1) of García Trillos,
# Jacobs and Kim. Under a ball, where a move is free or impossible, it reads
#
# $$B^* = \min \sum_A \sum_z \lambda_A(z) \quad\text{subject to}\quad \sum_A \mu_A(i) = w_i, \quad
# \sum_z \pi_A(i, z) = \mu_A(i), \quad \sum_{i : y_i = k} \pi_A(i, z) = \lambda_A(z) \text{ for } k \in A.$$

# %%
from fractions import Fraction as F
from itertools import combinations

import matplotlib.pyplot as plt
import pandas as pd
import pyomo.environ as pyo

from exactrisk import Ball, grade, plot_problem, plot_strata, program, solve, truncation

X, y, eps = [0, 1, 2, 6, 7, 12], "abcabc", 1  # on a line, so whole locations are enough
plot_problem(X, list(y), Ball(eps))
plt.show()

# %%
points, sites = range(len(X)), range(13)
strata = ["".join(A) for size in (1, 2, 3) for A in combinations("abc", size)]
arcs = [(A, i, z) for A in strata for i in points for z in sites if y[i] in A and abs(X[i] - z) <= eps]
parts = sorted({(A, i) for A, i, _ in arcs})
seats = [(A, k, z) for A in strata for k in A for z in sites]

primal = pyo.ConcreteModel()
primal.lam = pyo.Var(strata, sites, domain=pyo.NonNegativeReals)
primal.mu = pyo.Var(parts, domain=pyo.NonNegativeReals)
primal.pi = pyo.Var(arcs, domain=pyo.NonNegativeReals)
primal.value = pyo.Objective(expr=sum(primal.lam.values()))
primal.weight = pyo.Constraint(points, rule=lambda m, i: sum(m.mu[A, i] for A in strata if y[i] in A) == 1 / len(X))
primal.leave = pyo.Constraint(
    parts, rule=lambda m, A, i: sum(m.pi[A, i, z] for z in sites if (A, i, z) in m.pi) == m.mu[A, i]
)
primal.arrive = pyo.Constraint(
    seats,
    rule=lambda m, A, k, z: m.lam[A, z] == sum(m.pi[A, i, z] for i in points if y[i] == k and (A, i, z) in m.pi),
)
pyo.SolverFactory("appsi_highs").solve(primal)


def show(title, masses):
    table = pd.Series({key: mass.value for key, mass in masses.items() if mass.value > 1e-7}).unstack()
    print(title, table.round(3).to_string(na_rep="."), sep="\n")


show("The parts mu, by stratum and point:", primal.mu)
show("The measures lambda, by stratum and location:", primal.lam)

# %% [markdown]
# ## The dual
#
# Call the multipliers of the three constraints $g_i$, $h_A(i)$ and $f_{A,k}(z)$. Each variable of the primal
# gives one constraint:
#
# | Variable | Constraint |
# |---|---|
# | $\mu_A(i)$ | $g_i \le h_A(i)$ |
# | $\pi_A(i, z)$ | $h_A(i) \le f_{A, y_i}(z)$ |
# | $\lambda_A(z)$ | $\sum_{k \in A} f_{A,k}(z) \le 1$ |
#
# Chain them, and $h$ and $f$ drop out: $\sum_{i \in G} g_i \le 1$ whenever the points of $G$ reach a common
# $z$. That is (3.13), the dual of lesson 1.

# %%
dual = pyo.ConcreteModel()
dual.g, dual.h, dual.f = pyo.Var(points), pyo.Var(parts), pyo.Var(seats)
dual.value = pyo.Objective(expr=sum(dual.g.values()) / len(X), sense=pyo.maximize)
dual.choice = pyo.Constraint(parts, rule=lambda m, A, i: m.g[i] <= m.h[A, i])
dual.move = pyo.Constraint(arcs, rule=lambda m, A, i, z: m.h[A, i] <= m.f[A, y[i], z])
dual.simplex = pyo.Constraint(strata, sites, rule=lambda m, A, z: sum(m.f[A, k, z] for k in A) <= 1)

exact = solve(X, list(y), Ball(eps), method="stratified")
pyo.SolverFactory("appsi_highs").solve(dual)
print(
    "primal", pyo.value(primal.value), "dual", pyo.value(dual.value), "at g =", [g.value + 0 for g in dual.g.values()]
)
assert all(abs(pyo.value(model.value) - (1 - exact.risk)) < 1e-7 for model in (primal, dual))

# %% [markdown]
# ## From barycenters to couplings
#
# Within a stratum, glue the plans along $\lambda_A$. The result is a **coupling** of the classes: masses on
# groups, as in lesson 1 (Proposition 3.8). Sending each group to its meeting point leads back (Proposition 3.9).

# %%
groups = program(X, list(y), Ball(eps), method="multimarginal").convert(exact.details.primal)
back = exact.details.program.convert(groups)
assert groups.objective == back.objective == 1 - exact.risk == F(1, 2)
for A, stratum in exact.strata.items():
    print("stratum", "".join(A), {group: str(mass) for group, mass in stratum.coupling.items()})
plot_strata(exact)
plt.show()

# %% [markdown]
# ## Exercises
#
# Set `answer` in each cell. The lines after it check it.
#
# **1.** Which strata carry mass in the optimum? Answer like `{"a", "bc"}`.

# %%
answer = {"abc", "ab", "c"}
assert {tuple(sorted(A)) for A in answer} == set(exact.strata)
print("the strata with mass:", *sorted(answer))

# %% [markdown]
# **2.** Forbid the stratum of all three classes. Give the best attack that is left, as groups with their masses.

# %%
answer = [([0, 1], "1/12"), ([1, 2], "1/12"), ([0, 2], "1/12"), ([3, 4], "1/6")]
marks = grade(X, list(y), Ball(eps), attack=answer)
print(marks)
assert all(len(G) <= 2 for G, _ in answer) and marks.lower == truncation(X, list(y), Ball(eps), 2).bounds[2]
