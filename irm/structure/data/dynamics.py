"""The bias of least squares in a panel with few steps (Nickell 1981), from its linear dynamics.

A unit's mean holds its later shocks, so the deviations of its past are correlated with its errors.
The dynamics say by how much, and are refitted until that agrees with the data.
"""

from collections.abc import Sequence

import numpy as np

from irm.arrays import Bools, Floats, Ints

#: A shock is followed for so many steps.
_HORIZON = 40


class Dynamics:
    """From the deviations from each unit's mean, by row and node."""

    def __init__(self, deviations: Floats, units: Ints, lags: int) -> None:
        self._count = count = deviations.shape[1] // (lags + 1)
        spread = np.nan_to_num(deviations[:, :count]).std(axis=0)
        self._scale = np.where(spread > 0, spread, 1)
        scaled = deviations / np.tile(self._scale, lags + 1)
        whole = ~np.isnan(scaled).any(axis=1)
        sizes = np.bincount(units)
        shares = np.bincount(units, whole)[sizes > 0] / sizes[sizes > 0]
        #: By distance in steps, the weight that the means give to pairs of rows so far apart.
        self._pairs = np.maximum(1 - np.arange(_HORIZON)[:, None] / sizes[sizes > 0], 0) @ shares
        now, before = scaled[whole, :count], scaled[whole, count:]
        inverse, past = np.linalg.pinv(before.T @ before), range(count, deviations.shape[1])
        plain = slopes = inverse @ before.T @ now
        last = np.inf
        for _ in range(40):
            shocks = now - before @ slopes
            self._noise = shocks.T @ shocks / max(1, whole.sum() - self._pairs[0])
            self._responses = self._respond(slopes)
            aim = plain - inverse @ self._leak(past, np.eye(count)[None])
            # A persistent series may have no root. It then stops where it comes nearest to one.
            step = float(np.linalg.norm(aim - slopes))
            if not 1e-4 < step < last or np.abs(self._responses[-1]).max() > 1:
                break
            slopes, last = aim, step
        self._slopes, self._scaled = slopes, scaled

    def correction(self, rows: Bools) -> Floats:
        """Added to the present, it makes least squares in these rows give the unbiased slopes."""
        whole = self._scaled[rows & ~np.isnan(self._scaled).any(axis=1)]
        plain = np.linalg.lstsq(whole[:, self._count :], whole[:, : self._count])[0]
        return np.nan_to_num(self._scaled[:, self._count :]) @ (self._slopes - plain) * self._scale

    def _respond(self, slopes: Floats) -> Floats:
        """By delay, variable and shock."""
        steps = slopes.reshape(-1, self._count, self._count).transpose(0, 2, 1)
        responses = [np.eye(self._count)]
        while len(responses) < _HORIZON:
            responses.append(
                np.sum([a @ b for a, b in zip(steps, responses[::-1], strict=False)], 0)
            )
        return np.array(responses)

    def _leak(self, nodes: Sequence[int], loadings: Floats) -> Floats:
        """The expected products of these nodes' deviations with errors made of past shocks, whose
        `loadings` are by lag, shock and error."""
        lags, variables = np.divmod(nodes, self._count)
        apart = np.arange(_HORIZON)[:, None, None] + lags[:, None] - np.arange(len(loadings))
        weights = np.r_[self._pairs, 0][np.minimum(np.abs(apart), _HORIZON)]
        reach = np.einsum("hnj,hns->jns", weights, self._responses[:, variables])
        return -(reach @ self._noise @ loadings).sum(axis=0)

    def bias(self, outcome: int, nodes: Sequence[int], deviations: Floats) -> Floats:
        """Of the slopes of the outcome on the nodes, whose `deviations` are given."""
        lags, variables = np.divmod([outcome, *nodes], self._count)
        loadings = np.zeros((lags.max() + _HORIZON, self._count, len(lags)))
        for place, (lag, variable) in enumerate(zip(lags, variables, strict=True)):
            loadings[lag : lag + _HORIZON, :, place] = self._responses[:, variable]
        products = (loadings.transpose(0, 2, 1) @ self._noise @ loadings).sum(axis=0)
        slopes = np.linalg.lstsq(products[1:, 1:], products[1:, 0])[0]
        leak = self._leak(nodes, (loadings @ np.r_[1, -slopes])[..., None])[:, 0]
        scale = self._scale[variables]
        scaled = np.nan_to_num(deviations) / scale[1:]
        return np.linalg.lstsq(scaled.T @ scaled, leak)[0] * scale[0] / scale[1:]
