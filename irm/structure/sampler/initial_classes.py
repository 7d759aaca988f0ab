"""A guess at the variables' classes from how often each is present, for a start under noisy-OR.

From few rows, a graph that is found without the schema has arbitrary directions, and the classes
that suit it then keep them. A schema's rates say how common each class's variables should be.
"""

from collections.abc import Sequence

import numpy as np

from irm.arrays import Floats
from irm.structure.likelihoods.schema_rates import (
    BASE_RATE,
    FIRST,
    IS_STATED,
    SECOND,
    SIGN,
    STRENGTH,
    block_of,
)
from irm.structure.priors.graph_prior import GraphPrior
from irm.structure.problem import Problem

#: The standard deviation of the frequencies in a class is this at 0, and grows with their mean.
_SPREAD, _GROWTH = 0.03, 0.3
_STEPS = 20


def class_scores(problems: Sequence[Problem], rates: Floats) -> Floats:
    """By variable and known class: the log likelihood of its frequency, and of its attributes."""
    prior = problems[0].prior
    known, attributes = prior.known, prior.attributes
    scores = np.zeros((len(prior.affinity), known))
    for problem in problems:
        expected = _frequencies(prior, rates, problem.nodes)
        seen = np.array([shares[-1] for shares in problem.observations.frequencies])
        variance = (_SPREAD + _GROWTH * expected) ** 2
        variance += expected * (1 - expected) / max(1, len(problem.observations.codes))
        own = -((seen[:, None] - expected) ** 2 / variance + np.log(variance)) / 2
        np.add.at(scores, problem.placement.variable, own)
    if attributes.names:
        shapes = prior.attribute_shapes[:known] + 1e-9
        scores += attributes.score(np.log(shapes / attributes.totals(shapes)[:, attributes.owner]))
    return scores - scores.max(axis=1, keepdims=True)


def _frequencies(prior: GraphPrior, rates: Floats, nodes: int) -> Floats:
    """Each class's mean, were a variable's causes independent. Tables go by effect and cause."""
    classes = np.arange(prior.known)
    base, strength, sign = rates[[BASE_RATE, STRENGTH, SIGN]][
        :, block_of(classes[:, None], classes)
    ]
    generative = np.where(sign[..., IS_STATED], np.exp(sign[..., SECOND]), 1.0)
    shares = np.exp(prior.size_prior[classes, 1] - prior.size_prior[classes, 0])
    links, gaps = prior.extra[0]
    causes = (links / (links + gaps + 1e-9)).T * nodes * shares / shares.sum() * _mean(strength)
    present = background = _mean(base).diagonal()
    for _ in range(_STEPS):
        silent = (1 - background) * np.exp(-(causes * generative) @ present)
        present = (1 - silent) * np.exp(-(causes * (1 - generative)) @ present)
    return present


def _mean(coefficients: Floats) -> Floats:
    """Of a Beta prior; one half where none is stated."""
    return (coefficients[..., FIRST] + 1) / (coefficients[..., [FIRST, SECOND]].sum(axis=-1) + 2)
