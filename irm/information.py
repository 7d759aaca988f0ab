"""The expected information of a test."""

import numpy as np
import pandas as pd
from scipy.special import entr

from irm.arrays import Floats


def entropy(probability: Floats) -> Floats:
    """In nats."""
    probability = np.clip(probability, 0.0, 1.0)
    return np.asarray(entr(probability) + entr(1 - probability))


def rank_tests(
    tests: pd.DataFrame, probability: Floats, mean_entropy: Floats, whole: Floats | None = None
) -> pd.DataFrame:
    """The entropy of each outcome, less what would remain if the hypothesis were known.

    `probability` and `mean_entropy` are means over the hypotheses. Ties keep their order.
    `whole` is the outcome's entropy, if it can have more than two values.
    """
    whole = entropy(probability) if whole is None else whole
    bits = np.maximum(whole - mean_entropy, 0.0) / np.log(2)
    order = np.argsort(-bits.round(12), kind="stable")
    return tests.assign(probability=probability, bits=bits).iloc[order].reset_index(drop=True)
