"""Learn the abstract structure behind relational and causal data."""

from importlib import import_module
from typing import Any

from irm.errors import InputError
from irm.version import __version__

# Imported on first use, so that `irm --help` loads neither numba nor pandas.
_HOMES = {
    "read": "irm.api.inputs",
    "fit": "irm.api.fitting",
    "load": "irm.api.fitting",
    "resume": "irm.api.fitting",
    "Fit": "irm.api.fitted",
    "score": "irm.api.scoring",
    "evidence": "irm.api.weighing",
    "Evidence": "irm.blockmodel.evidence.bayes_factor",
    "Claim": "irm.report.finding",
    "Finding": "irm.report.finding",
    "Schema": "irm.schemas.schema",
    "plot_schema": "irm.plots.class_graph",
    "compare_schemas": "irm.api.explaining",
    "log_likelihoods": "irm.api.explaining",
    "score_networks": "irm.api.explaining",
    "rank_changes": "irm.api.explaining",
    "sample_observations": "irm.schemas.simulation",
    "unroll": "irm.schemas.simulation",
    "learn_structure": "irm.api.learning",
    "StructurePosterior": "irm.api.structure_posterior",
    "structural_errors": "irm.structure.equivalence",
    "causal_support": "irm.api.support",
    "compare_ratings": "irm.api.support",
    "published_ratings": "irm.api.support",
    "Support": "irm.api.support",
    "Theory": "irm.api.theory",
    "infer": "irm.api.infer",
    "Inference": "irm.api.inference",
    "ImpossibleTrials": "irm.api.infer",
    "reproduce": "irm.api.reproduce",
    "reproduce_all": "irm.api.reproduce",
}
_SUBMODULES = ("datasets", "plots")

__all__ = ["InputError", "__version__", *_HOMES, *_SUBMODULES]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"irm.{name}")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'irm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
