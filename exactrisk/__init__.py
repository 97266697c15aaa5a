"""The lowest adversarial error that any classifier can reach, as a fraction, with a proof."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name's module is imported when the name is first used, which keeps start-up short.
_HOMES = {
    "Attack": "results.attack",
    "Audit": "certify.audit.audit",
    "Ball": "threats",
    "Certificate": "proof.certificate",
    "CertificateError": "errors",
    "Classifier": "results.classifier",
    "Comparison": "comparison.compare",
    "Curve": "certify.curves.curve",
    "CurveInterrupted": "certify.curves.curve",
    "Dataset": "data.dataset",
    "ExactRiskError": "errors",
    "Exercise": "teach.exercises",
    "FiniteSpace": "threats",
    "Grade": "teach.grade",
    "InputError": "errors",
    "Interrupted": "api",
    "Intervals": "teach.risks.intervals",
    "LimitError": "errors",
    "LinearModel": "certify.audit.linear",
    "NotOptimalError": "errors",
    "OptimalClassifier": "certify.estimator",
    "Penalty": "threats",
    "Program": "formulations.explicit",
    "SinkhornSolution": "comparison.sinkhorn",
    "Solution": "results.solution",
    "SolverError": "errors",
    "Sweep": "certify.curves.sweep",
    "audit": "certify.audit.audit",
    "breakpoints": "certify.curves.steps",
    "capacity_inequality": "teach.risks.faces",
    "class_pairs": "results.causes",
    "compare": "comparison.compare",
    "conflict_graph": "formulations.graph",
    "cross_entropy": "certify.entropy.cross_entropy",
    "curve": "certify.curves.curve",
    "entropic_problem": "comparison.sinkhorn",
    "exercise": "teach.exercises",
    "explain": "teach.explain",
    "faces": "teach.risks.faces",
    "grade": "teach.grade",
    "list_instances": "io.loading",
    "load": "io.loading",
    "plot_attack": "results.plots",
    "plot_class_pairs": "results.plots",
    "plot_curve": "certify.curves.display",
    "plot_meetings": "results.plots",
    "plot_regions": "results.regions",
    "population_bound": "certify.population",
    "program": "formulations",
    "report": "teach.report.page",
    "sinkhorn": "comparison.sinkhorn",
    "solve": "api",
    "sweep": "certify.curves.sweep",
    "threshold": "certify.curves.threshold",
    "truncation": "certify.curves.truncation",
    "verify": "io.verify",
    "w_infinity": "teach.risks.bottleneck",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'exactrisk' has no attribute {name!r}")
    return getattr(import_module(f"exactrisk.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
