"""Learn the abstract structure behind relational and causal data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from irm.errors import InputError
from irm.version import __version__

if TYPE_CHECKING:
    from irm import datasets as datasets
    from irm import plots as plots
    from irm.api.blockmodel.heldout import score as score
    from irm.api.blockmodel.result import Fit as Fit
    from irm.api.blockmodel.run import fit as fit
    from irm.api.evidence import evidence as evidence
    from irm.api.following.result import Following as Following
    from irm.api.following.run import follow as follow
    from irm.api.read import read as read
    from irm.api.reproduce import reproduce as reproduce
    from irm.api.reproduce import reproduce_all as reproduce_all
    from irm.api.saved import load as load
    from irm.api.saved import resume as resume
    from irm.api.structure.hidden import compare_schemas as compare_schemas
    from irm.api.structure.hidden import log_likelihoods as log_likelihoods
    from irm.api.structure.hidden import rank_changes as rank_changes
    from irm.api.structure.hidden import score_networks as score_networks
    from irm.api.structure.joint import JointPosterior as JointPosterior
    from irm.api.structure.result import StructurePosterior as StructurePosterior
    from irm.api.structure.run import learn_structure as learn_structure
    from irm.api.support import Support as Support
    from irm.api.support import causal_support as causal_support
    from irm.api.support import compare_ratings as compare_ratings
    from irm.api.support import published_ratings as published_ratings
    from irm.api.theories.result import Inference as Inference
    from irm.api.theories.run import ImpossibleTrials as ImpossibleTrials
    from irm.api.theories.run import infer as infer
    from irm.api.theories.theory import Theory as Theory
    from irm.blockmodel.selection.evidence.bayes_factor import Evidence as Evidence
    from irm.plots.class_graph import plot_schema as plot_schema
    from irm.report.finding import Claim as Claim
    from irm.report.finding import Finding as Finding
    from irm.schemas.schema import Schema as Schema
    from irm.schemas.simulation import sample_observations as sample_observations
    from irm.schemas.simulation import unroll as unroll
    from irm.structure.networks.network import Network as Network
    from irm.structure.posterior.equivalence import structural_errors as structural_errors
    from irm.structure.queries.effects import Effect as Effect

# Imported on first use, so that `irm --help` loads neither numba nor pandas.
_HOMES = {
    "read": "irm.api.read",
    "fit": "irm.api.blockmodel.run",
    "load": "irm.api.saved",
    "resume": "irm.api.saved",
    "Fit": "irm.api.blockmodel.result",
    "score": "irm.api.blockmodel.heldout",
    "evidence": "irm.api.evidence",
    "Evidence": "irm.blockmodel.selection.evidence.bayes_factor",
    "follow": "irm.api.following.run",
    "Following": "irm.api.following.result",
    "Claim": "irm.report.finding",
    "Finding": "irm.report.finding",
    "Schema": "irm.schemas.schema",
    "plot_schema": "irm.plots.class_graph",
    "compare_schemas": "irm.api.structure.hidden",
    "log_likelihoods": "irm.api.structure.hidden",
    "score_networks": "irm.api.structure.hidden",
    "rank_changes": "irm.api.structure.hidden",
    "sample_observations": "irm.schemas.simulation",
    "unroll": "irm.schemas.simulation",
    "learn_structure": "irm.api.structure.run",
    "StructurePosterior": "irm.api.structure.result",
    "JointPosterior": "irm.api.structure.joint",
    "Network": "irm.structure.networks.network",
    "Effect": "irm.structure.queries.effects",
    "structural_errors": "irm.structure.posterior.equivalence",
    "causal_support": "irm.api.support",
    "compare_ratings": "irm.api.support",
    "published_ratings": "irm.api.support",
    "Support": "irm.api.support",
    "Theory": "irm.api.theories.theory",
    "infer": "irm.api.theories.run",
    "Inference": "irm.api.theories.result",
    "ImpossibleTrials": "irm.api.theories.run",
    "reproduce": "irm.api.reproduce",
    "reproduce_all": "irm.api.reproduce",
}
_SUBMODULES = ("datasets", "plots")

__all__ = ["InputError", "__version__", *_HOMES, *_SUBMODULES]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"irm.{name}")
    if name in _HOMES:
        return globals().setdefault(name, getattr(import_module(_HOMES[name]), name))
    raise AttributeError(f"module 'irm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
