# %% [markdown]
# # 2. Strassen's theorem: maximum flow and minimum cut
#
# With two classes, every group is a pair. Let $\mu$ be the lighter class and $\nu$ the heavier, and let
# $c_{ij}$ be 0 if points $i$ and $j$ are within $2\varepsilon$, and 1 if not. Pydi and Jog (Lemma D.1) match
# all of $\mu$ into $\nu$, and count the mass whose partner is out of reach:
#
# $$T = \min_{x \ge 0} \sum_{ij} c_{ij} x_{ij} \quad\text{subject to}\quad \sum_j x_{ij} = \mu_i,
# \quad \sum_i x_{ij} \le \nu_j .$$
#
# The optimal risk is the rest of the lighter class, $\mu(X) - T$ (Theorem 7).

# %%
from fractions import Fraction as F
from itertools import combinations

import cvxpy as cp
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd

from exactrisk import Ball, breakpoints, grade, plot_least_favourable_pair, plot_problem, solve

cats, dogs, eps = [0, 1, 2, 9], [3, 8, 10, 11, 20], 1  # places on a line
mu, nu = dict.fromkeys(cats, F(1, 9)), dict.fromkeys(dogs, F(1, 9))
X, y = cats + dogs, ["cat"] * len(cats) + ["dog"] * len(dogs)
plot_problem(X, y, Ball(eps))
plt.show()

# %%
apart = np.abs(np.subtract.outer(cats, dogs)) > 2 * eps
supply, capacity = (np.array(list(side.values()), dtype=float) for side in (mu, nu))

x = cp.Variable(apart.shape, nonneg=True)
primal = cp.Problem(
    cp.Minimize(cp.sum(cp.multiply(apart, x))), [cp.sum(x, axis=1) == supply, cp.sum(x, axis=0) <= capacity]
)
primal.solve("HIGHS")
names = [f"cat at {cat}" for cat in cats], [f"dog at {dog}" for dog in dogs]
print("The costs c:", pd.DataFrame(apart.astype(int), *names), sep="\n")
print("The best plan x, in ninths:", pd.DataFrame(np.rint(9 * x.value).astype(int), *names), sep="\n")

# %% [markdown]
# ## The dual
#
# Give the equalities multipliers $w_i$, and the inequalities $-v_j \le 0$. If $w_i - v_j \le c_{ij}$, then
#
# $$\sum_i \mu_i w_i - \sum_j \nu_j v_j \le \sum_{ij} (w_i - v_j)\, x_{ij} \le \sum_{ij} c_{ij} x_{ij}.$$
#
# The dual maximizes the left side. The paper's (28) also keeps $w$ and $v$ within $[0, 1]$, which loses nothing.
# Its corners have $w$ and $v$ in $\{0, 1\}$: $w$ marks a set $A$ of cats, and $v$ must mark its **expansion**
# $A^{2\varepsilon}$, all that is within $2\varepsilon$ of $A$. Call $\mu(A) - \nu(A^{2\varepsilon})$ the **surplus**
# of $A$. Strassen's theorem (Theorem 6) says that $T$ is the largest surplus.

# %%
w, v = cp.Variable((len(cats), 1), bounds=[0, 1]), cp.Variable((1, len(dogs)), bounds=[0, 1])
dual = cp.Problem(cp.Maximize(cp.sum(supply @ w) - cp.sum(v @ capacity)), [w - v <= apart])


def surplus(A):
    return sum(mu[cat] for cat in A) - sum(nu[dog] for dog in dogs if any(abs(cat - dog) <= 2 * eps for cat in A))


T = max(surplus(A) for size in range(len(cats) + 1) for A in combinations(cats, size))
print("primal", primal.value, "dual", dual.solve("HIGHS"), "largest surplus", T)
print("w =", w.value.ravel() + 0, " v =", v.value.ravel() + 0)
assert abs(primal.value - T) < 1e-7 and abs(dual.value - T) < 1e-7

# %% [markdown]
# ## As a network
#
# A source feeds each cat its weight, and each dog drains its own: these are the **capacities**. Any amount may pass
# between two that can meet. A **flow** sends mass from the source to the sink within the capacities. The maximum
# flow is the mass that the attacker confuses: the risk itself.
#
# A **cut** parts the nodes into the source's side and the sink's, and costs the capacity of the arcs that lead from
# the one to the other. No flow exceeds a cut. A finite cut keeps a set $A$ of cats on the source's side, with all
# their dogs, so it costs $\mu(X) - \mu(A) + \nu(A^{2\varepsilon})$. With fractions as capacities, NetworkX is exact.

# %%
network = nx.DiGraph()
network.add_edges_from(("source", ("cat", cat), {"capacity": mass}) for cat, mass in mu.items())
network.add_edges_from((("dog", dog), "sink", {"capacity": mass}) for dog, mass in nu.items())
network.add_edges_from((("cat", cat), ("dog", dog)) for cat in cats for dog in dogs if abs(cat - dog) <= 2 * eps)

flow, flows = nx.maximum_flow(network, "source", "sink")
cut, (near_source, _) = nx.minimum_cut(network, "source", "sink")
A = [cat for cat in cats if ("cat", cat) in near_source]
print("flow", flow, "cut", cut, "A", A)
assert flow == cut == sum(mu.values()) - T and surplus(A) == T

places = {"source": (-1, 0), "sink": (2, 0)}
places |= {("cat", cat): (0, 1.5 - k) for k, cat in enumerate(cats)}
places |= {("dog", dog): (1, 2 - k) for k, dog in enumerate(dogs)}
severed = [(a, b) for a, b in network.edges if a in near_source and b not in near_source]
ax = plt.subplots(figsize=(8, 4.6))[1]
nx.draw(
    network,
    places,
    ax,
    labels={node: node if isinstance(node, str) else f"{node[0]}\nat {node[1]}" for node in network},
    node_color=["skyblue" if node in near_source else "0.88" for node in network],
    edge_color=["tab:red" if arc in severed else "0.3" for arc in network.edges],
    width=[3 if flows[a][b] else 0.7 for a, b in network.edges],
    node_size=1500,
    font_size=9,
)
nx.draw_networkx_edge_labels(network, places, {(a, b): flows[a][b] for a, b in network.edges}, ax=ax, rotate=False)
ax.set_title(f"A flow of {flow}, and a cut of {cut} (red arcs). The source's side is blue.")
plt.show()

# %% [markdown]
# The best classifier answers "cat" within $\varepsilon$ of $A$, and "dog" elsewhere. It needs no coin. Its potentials
# are 1 on $A$ and on the dogs that cannot meet $A$, and 0 on the rest.


# %%
def potentials(A, eps):
    return [int(cat in A) for cat in cats] + [int(all(abs(cat - dog) > 2 * eps for cat in A)) for dog in dogs]


print("potentials:", potentials(A, eps))
print(grade(X, y, Ball(eps), potentials=potentials(A, eps)))
exact = solve(X, y, Ball(eps), method="strassen")
assert exact.risk == flow and surplus([X[row] for row in exact.details.set_a]) == T

# %% [markdown]
# ## The least favourable pair
#
# Move each matched mass to the middle between its cat and its dog. The two classes then become the **least
# favourable pair** (Theorems 8 to 11): no two distributions within the budget are harder to tell apart. Where they
# overlap, any classifier errs.

# %%
plot_least_favourable_pair(exact)
plt.show()

# %% [markdown]
# ## Exercises
#
# Set `answer` in each cell. The lines after it check it.
#
# **1.** Give a set $A$ of largest surplus at $\varepsilon = 3$, as a list of the cats' places.

# %%
answer = [0, 1]
marks = grade(X, y, Ball(3), potentials=potentials(answer, 3))
print(marks)
assert set(answer) <= set(cats) and marks.best

# %% [markdown]
# **2.** From which budget on is "always dog" optimal? (Every cat then needs a dog of its own.)

# %%
answer = 4
steps = breakpoints(X, y)
assert Ball(answer) == steps[-1].threat
print(steps)
