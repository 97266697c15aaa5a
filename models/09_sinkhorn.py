# %% [markdown]
# # 9. What Sinkhorn gets wrong
#
# Sinkhorn's method solves a different problem. To the attacker's program of lesson 1 it adds an **entropy**, which
# rewards spreading the mass. The entropy's weight $\eta$ is the **regularization**, `reg`:
#
# $$\min_{m \ge 0} \sum_G m_G + \eta \sum_G m_G (\log m_G - 1) \quad\text{subject to}\quad \sum_{G \ni i} m_G = w_i .$$
#
# Its **estimate** of the risk is $1 - \sum_G m_G$. We take the three points of lesson 1, whose risk is 1/2 with the
# weights below.

# %%
from fractions import Fraction as F

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from exactrisk import Ball, compare, grade, load, sinkhorn

X, y, ball, reg = [(0, 0), (6, 0), (3, 4)], ["a", "b", "c"], Ball(3), 0.2
groups = [(0,), (1,), (2,), (0, 1), (0, 2), (1, 2)]
A = np.array([[i in G for G in groups] for i in range(3)])
w = np.array([1 / 2, 1 / 4, 1 / 4])


def show(plans):
    print("The mass of each group:", pd.DataFrame(plans, map(str, groups)).T.round(4) + 0, sep="\n")


m, best = cp.Variable(len(groups), nonneg=True), cp.Variable(len(groups), nonneg=True)
primal = cp.Problem(cp.Minimize(cp.sum(m) - reg * cp.sum(cp.entr(m) + m)), [A @ m == w])
primal.solve("CLARABEL")
cp.Problem(cp.Minimize(cp.sum(best)), [A @ best == w]).solve("HIGHS")
show({"without the entropy": best.value, "with it": m.value})

# %% [markdown]
# ## The dual
#
# Give the constraints multipliers $g_i$, and set the Lagrangian's derivative in $m_G$ to zero:
#
# $$m_G = \exp\Big(\big(\textstyle\sum_{i \in G} g_i - 1\big) / \eta\Big).$$
#
# Put this back in, and the dual is to maximize $\sum_i w_i g_i - \eta \sum_G m_G$. The hard constraint
# $\sum_{i \in G} g_i \le 1$ has become a soft price.

# %%
g = cp.Variable(3)
dual = cp.Problem(cp.Maximize(w @ g - reg * cp.sum(cp.exp((A.T @ g - 1) / reg))))
print("primal", primal.value, "dual", dual.solve("CLARABEL"), "at g =", g.value.round(4))
assert abs(primal.value - dual.value) < 1e-6

# %% [markdown]
# ## The loop, by hand
#
# Start at $g = 0$. Raising $g_i$ multiplies the mass of every group that holds point $i$ by one factor. So choose the
# factor that makes those masses add up to $w_i$. That spoils the other points' sums, so go round and round. (With
# more points, a whole class is scaled at once, since no group holds two of its points.) The **marginal error** is how
# far the sums still are from the weights.


# %%
def by_hand(reg, rounds=3000):
    """The masses, the potentials, and the marginal error after each round."""
    masses, potentials, errors = np.full(len(groups), np.exp(-1 / reg)), np.zeros(3), []
    for _ in range(rounds):
        for i in range(3):
            factor = w[i] / masses[A[i]].sum()
            masses[A[i]] *= factor
            potentials[i] += reg * np.log(factor)
        errors.append(np.abs(A @ masses - w).sum())
        if errors[-1] < 1e-9:
            break
    return masses, potentials, errors


show({f"after round {rounds}": by_hand(reg, rounds)[0] for rounds in (1, 2, 5, 20, 100)})
masses, potentials, _ = by_hand(reg)
assert np.allclose(masses, m.value, atol=1e-4) and np.allclose(potentials, g.value, atol=1e-3)

# %% [markdown]
# ## Three errors
#
# **The estimate is biased, and the cure is slow.** Every group gets some mass, even a useless one. A converged plan is
# therefore a weaker attack than the best, and the estimate is too low. A smaller `reg` lessens the bias, but then the
# loop crawls.

# %%
ax = plt.subplots(figsize=(7, 4), layout="compressed")[1]
for eta in (0.5, 0.2, 0.1, 0.07, 0.05, 0.02):
    masses, _, errors = by_hand(eta)
    rounds = f"{len(errors)} rounds" if errors[-1] < 1e-9 else f"unfinished after {len(errors)} rounds"
    print(f"reg {eta:<4}  estimate {1 - masses.sum():.4f}  {rounds}")
    ax.loglog(range(1, len(errors) + 1), errors, label=f"reg {eta}")
ax.set(title="The smaller reg is, the longer the loop crawls", xlabel="round", ylabel="marginal error")
ax.legend()
plt.show()
assert np.isclose(sinkhorn(X, y, ball, weights=w, reg=0.1, plain=True).estimate, 1 - by_hand(0.1)[0].sum())
assert len(by_hand(0.5)[2]) < len(by_hand(0.1)[2]) < len(errors)

# %% [markdown]
# **An unconverged plan proves nothing.** Its sums are wrong, so it is no attack, and its estimate can fall on either
# side of the truth. The loop also starts from $e^{-1/\eta}$, which is 0 in floating point for small $\eta$, and then
# divides by that. `sinkhorn` avoids this by working with logarithms, and avoids the crawl by adding Newton steps.
# With `plain=True` it takes none, and is the loop above.

# %%
early = by_hand(0.05, rounds=3)[0]
marks = grade(X, y, ball, weights=w, attack=dict(zip(groups, early.round(4), strict=True)))
print(marks)
with np.errstate(all="ignore"):
    print("by hand at reg 0.001:", by_hand(0.001, rounds=1)[0])
assert not marks.valid and sinkhorn(X, y, ball, weights=w, reg=0.001).converged

# %% [markdown]
# **The potentials are a poor defence.** They are shifted by about $\eta \log m_G$. Repairing them, and rounding the
# plan to a real attack, gives two bounds that can be proved. `compare` sets them beside the exact answer.

# %%
run = sinkhorn(X, y, ball, weights=w, reg=reg)
raw = grade(X, y, ball, weights=w, potentials=potentials)
print("the loop's potentials prove", float(raw.upper), "and the repaired ones", float(run.upper))
assert run.lower <= F(1, 2) <= run.upper < raw.upper

table = compare(load("gaussians"), threat=Ball(0.5), reg=[0.3, 0.1, 0.01])
print(table)
assert all(row.lower <= table.exact.risk <= row.upper for row in table.rows)
table.plot()
plt.show()

# %% [markdown]
# ## Exercises
#
# Set `answer` in each cell. The lines after it check it.
#
# **1.** Two points of mass 1/2 can meet. Let $s$ be the mass that stays at each, and $p$ the pair's. The formula
# for $m_G$ gives $p = s^2 e^{1/\eta}$, and $p + s = 1/2$. Write the estimate as a function of $\eta$.


# %%
def answer(reg):
    odds = np.exp(1 / reg)
    return 1 / 2 - (np.sqrt(1 + 2 * odds) - 1) / (2 * odds)


for eta in (1, 0.3, 0.1):
    print(f"reg {eta}: you say {answer(eta):.6f}")
    assert np.isclose(sinkhorn([0, 1], ["a", "b"], Ball(1), reg=eta).estimate, answer(eta))

# %% [markdown]
# **2.** Find a `reg` and a number of rounds after which the loop's own potentials prove a risk of at most 0.53.

# %%
answer = 0.02, 100
marks = grade(X, y, ball, weights=w, potentials=by_hand(*answer)[1].round(6))
print(marks)
assert marks.valid and marks.upper <= F("0.53")
