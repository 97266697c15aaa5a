# %% [markdown]
# # 0. Ordinary optimal transport
#
# A **measure** is a list of places with a mass on each. Here are two on a line, each of total mass 1: $\mu$ is
# where some sand lies, and $\nu$ is where it is wanted. Moving a unit of mass from $x$ to $z$ has the **cost**
# $c(x, z) = (x - z)^2$. What is the cheapest way to turn $\mu$ into $\nu$?

# %%
from itertools import product

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from exactrisk import Ball, grade, solve

x, mu = np.array([0, 2, 5]), np.array([1 / 2, 1 / 4, 1 / 4])
z, nu = np.array([1, 3, 6]), np.array([1 / 4, 1 / 2, 1 / 4])
cost = np.subtract.outer(x, z) ** 2


def show(title, matrix):
    print(title, pd.DataFrame(matrix, [f"from {a}" for a in x], [f"to {b}" for b in z]).round(6) + 0, sep="\n")


def draw(ax, title, *measures):
    for places, masses, name in measures:
        used = masses > 1e-9
        ax.bar_label(ax.bar(places[used], masses[used], 0.35, label=name))
    ax.set(title=title, xlim=(-0.5, 6.5), ylim=(0, 0.62), ylabel="mass")
    ax.legend(loc="upper right")


show("The cost of each move:", cost)
draw(plt.subplots(figsize=(6, 2.4))[1], "Two measures", (x, mu, r"$\mu$"), (z, nu, r"$\nu$"))
plt.show()

# %% [markdown]
# ## Monge: a map
#
# A **transport map** $T$ sends all the mass at $x$ to one place $T(x)$, so that each $z$ gets just what it wants.
# Monge asked for the map of least cost $\sum_i \mu_i\, c(x_i, T(x_i))$. With three places we can try all 27.


# %%
def maps(nu):
    """Each map from mu onto nu, as the positions in z of its three targets."""
    return [list(T) for T in product(range(3), repeat=3) if np.allclose(np.bincount(T, mu, 3), nu)]


for T in maps(nu):
    print("the map", dict(zip(x.tolist(), z[T].tolist(), strict=True)), "costs", mu @ cost[range(3), T])

# %% [markdown]
# ## Kantorovich: a plan
#
# Let mass split. A **plan**, or **coupling**, is a matrix whose entry $\pi_{ij}$ is the mass that goes from $x_i$
# to $z_j$. Its row sums and column sums are its **marginals**, and they must be $\mu$ and $\nu$. The best plan
# solves a linear program, and is never dearer than the best map:
#
# $$\min_{\pi \ge 0} \sum_{ij} c_{ij} \pi_{ij} \quad\text{subject to}\quad \sum_j \pi_{ij} = \mu_i, \quad
# \sum_i \pi_{ij} = \nu_j .$$
#
# For the squared distance, the square root of this optimum is the **Wasserstein distance** $W_2(\mu, \nu)$.


# %%
def transport(cost):
    pi = cp.Variable(cost.shape, nonneg=True)
    marginals = [cp.sum(pi, axis=1) == mu, cp.sum(pi, axis=0) == nu]
    return cp.Problem(cp.Minimize(cp.sum(cp.multiply(cost, pi))), marginals).solve("HIGHS"), pi.value


value, plan = transport(cost)
show(f"The best plan costs {value:g}:", plan)

ax = plt.subplots(figsize=(6, 2.6))[1]
for i, j in np.argwhere(plan > 1e-9):
    ax.plot([x[i], z[j]], [1, 0], color="0.6", lw=24 * plan[i, j], zorder=0)
    ax.text((x[i] + z[j]) / 2, 0.5, f"{plan[i, j]:g}", ha="center", bbox={"fc": "white", "lw": 0})
ax.scatter(x, [1] * 3, 900 * mu)
ax.scatter(z, [0] * 3, 900 * nu)
ax.set(title="The best plan splits the mass at 0", ylim=(-0.3, 1.3), yticks=[0, 1], yticklabels=[r"$\nu$", r"$\mu$"])
plt.show()

# %% [markdown]
# ## The dual
#
# A haulier offers to do the job, for a fee $\phi_i$ to collect a unit at $x_i$ and $\psi_j$ to deliver one at $z_j$.
# Such fees are called **potentials**. We accept if no route is dearer than our own: $\phi_i + \psi_j \le c_{ij}$.
# Then for every plan
#
# $$\sum_i \mu_i \phi_i + \sum_j \nu_j \psi_j = \sum_{ij} (\phi_i + \psi_j)\, \pi_{ij}
# \le \sum_{ij} c_{ij} \pi_{ij}.$$
#
# That is **weak duality**. The **dual** program maximizes the left side, and reaches the best plan's cost: **strong
# duality**. The **slack** of a route is $c_{ij} - \phi_i - \psi_j$. The two sides are equal only if every route in
# use has slack 0, which is **complementary slackness**.

# %%
phi, psi = cp.Variable((3, 1)), cp.Variable((1, 3))
income = cp.Problem(cp.Maximize(cp.sum(mu @ phi) + cp.sum(psi @ nu)), [phi + psi <= cost]).solve("HIGHS")
slack = cost - phi.value - psi.value
print("phi =", phi.value.ravel() + 0, " psi =", psi.value.ravel() + 0, " income:", income)
show("The slack of each route:", slack)
assert np.isclose(income, value) and np.allclose(slack * plan, 0)

# %% [markdown]
# ## The c-transform
#
# Given $\phi$, the highest delivery fee that we accept is its **$c$-transform**,
#
# $$\phi^c(z) = \min_i \big[c(x_i, z) - \phi_i\big].$$
#
# So the dual is a search for $\phi$ alone. And $\phi^c$ is defined at every $z$, not only where $\nu$ has mass: in
# lesson 3 the same formula turns a few numbers into a classifier for the whole space.

# %%
line = np.linspace(-0.5, 6.5, 300)
offers = np.subtract.outer(x, line) ** 2 - phi.value
assert np.allclose((cost - phi.value).min(axis=0), psi.value)

ax = plt.subplots(figsize=(6, 3), layout="compressed")[1]
ax.plot(line, offers.T, ":", label=[rf"$c({a}, z) - \phi({a})$" for a in x])
ax.plot(line, offers.min(axis=0), "k", label=r"$\phi^c$")
ax.plot(z, psi.value.ravel(), "ko", label=r"$\psi$")
ax.set(title="The c-transform is the lowest of three parabolas", xlabel="z", ylim=(offers.min() - 2, offers.min() + 20))
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

# %% [markdown]
# ## The Wasserstein barycenter
#
# The **barycenter** of some measures is the measure $\lambda$ to which they can all be moved most cheaply: it
# minimizes $W_2^2(\mu, \lambda) + W_2^2(\nu, \lambda)$. That is one linear program, with two plans that share a
# marginal. The plain average of $\mu$ and $\nu$ halves the masses. The barycenter moves them half way.

# %%
sites = np.arange(0, 6.5, 0.5)
lam, plans = cp.Variable(len(sites)), [cp.Variable((3, len(sites)), nonneg=True) for _ in range(2)]
total, marginals = 0, []
for places, masses, pi in zip((x, z), (mu, nu), plans, strict=True):
    total += cp.sum(cp.multiply(np.subtract.outer(places, sites) ** 2, pi))
    marginals += [cp.sum(pi, axis=1) == masses, cp.sum(pi, axis=0) == lam]
assert np.isclose(cp.Problem(cp.Minimize(total), marginals).solve("HIGHS"), value / 2)

left, right = plt.subplots(1, 2, figsize=(10, 2.6))[1]
draw(left, "The average", (np.append(x, z), np.append(mu, nu) / 2, r"$(\mu + \nu) / 2$"))
draw(right, "The barycenter", (sites, lam.value, r"$\lambda$"))
plt.show()

# %% [markdown]
# ## From sand to classifiers
#
# Now let $\mu$ and $\nu$ be two classes, each with half of all the weight. An attacker may move each point by
# $\varepsilon$, the **budget**. Two points within $2\varepsilon$ can be moved to one place, where any classifier is
# wrong about one of them. So charge 0 for such a pair and 1 for any other. If the best plan costs $D$, the attacker
# confuses $1 - D$ of each class. The **optimal risk**, the lowest error that any classifier has under attack, is
# $(1 - D) / 2$. The rest of the course explains this, and takes it to many classes.

# %%
eps = 1 / 2
apart = (np.abs(np.subtract.outer(x, z)) > 2 * eps).astype(int)
D, _ = transport(apart)
show(f"With these costs, D = {D:g}:", apart)

X, y, weights = [*x, *z], ["mu"] * 3 + ["nu"] * 3, [*mu / 2, *nu / 2]
exact = solve(X, y, Ball(eps), weights=weights)
print(exact)
assert np.isclose(float(exact.risk), (1 - D) / 2)

# %% [markdown]
# ## Exercises
#
# Set `answer` in each cell. The lines after it check it.
#
# **1.** Give three masses on the places $z$, adding up to 1, onto which no map takes $\mu$.

# %%
answer = [1 / 3, 1 / 3, 1 / 3]
print("maps:", maps(answer))
assert min(answer) >= 0 and np.isclose(sum(answer), 1) and not maps(answer)

# %% [markdown]
# **2.** Give the $c$-transform of $\phi = (4, 0, 0)$ at the three places $z$, under the squared distance.

# %%
answer = [-3, 1, 1]
left_over = cost - np.add.outer([4, 0, 0], answer)
show("No slack may be negative, and each column needs a 0:", left_over)
assert np.allclose(left_over.min(axis=0), 0)

# %% [markdown]
# **3.** Number the six points of `X` from 0 to 5. An **attack** lists pairs of points, each with the mass that both
# send to one place, such as `[([0, 3], "1/16")]`. No point may send more than its weight. Give an attack that forces
# the optimal risk. `grade` says what it proves, or lists its flaws.

# %%
answer = [([0, 3], "1/8"), ([1, 4], "1/8"), ([2, 5], "1/8")]
marks = grade(X, y, Ball(eps), weights=weights, attack=answer)
print(marks)
assert marks.best, "not optimal yet"
