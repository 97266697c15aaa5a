"""Write certified.csv: the optimal risk of the bundled data and of MNIST, from no risk to the merging of all classes.

python instances/tabulate.py mnist.npz docs/images/mnist.png
"""

import math
import sys
from pathlib import Path

from exactrisk import Ball, curve, load
from exactrisk.data.rationals import decimal
from exactrisk.plots.style import save
from exactrisk.runtime.files import records_csv, write_text

SECONDS = {"digits": 50, "mnist": 240}  # for one curve; the small data sets need none of their ten


def main(mnist: str, picture: str) -> None:
    works = [
        (name, load(name), metric, None)
        for name in ("three-points", "gaussians", "iris", "wine", "digits")
        for metric in ("l2", "linf")
    ]
    works.append(("mnist", load(mnist, per_class=1000, scale="1/255"), "l2", [Ball(f"{k}/2") for k in range(15)]))
    records = []
    for name, data, metric, budgets in works:
        risks = curve(data, budgets, metric=metric, time_limit=SECONDS.get(name, 10))
        records += [
            {
                "data": name,
                "metric": metric,
                "eps": decimal(one.threat.budget),
                "lower": decimal(one.lower, 6, math.floor),
                "upper": decimal(one.upper, 6, math.ceil),
                "status": one.status,
                "risk": str(one.risk) if one.status == "optimal" and one.risk.denominator < 10**12 else "",
            }
            for one in risks
        ]
    write_text(Path(__file__).with_name("certified.csv"), records_csv(records))
    ax = risks.plot()
    ax.set_title("MNIST, 1,000 images a class, pixels from 0 to 1")
    save(ax.figure, picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
