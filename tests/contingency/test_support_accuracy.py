"""Support against calculations that share no formula with it."""

from fractions import Fraction
from itertools import product
from math import comb, log

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import betaincc, betaln
from scipy.stats import beta

import irm
from irm.contingency.model import SupportModel
from irm.contingency.quadrature import log_marginal

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

REFERENCE = {
    (40, 100, 0, 100): 28.718943,
    (7, 100, 0, 100): 1.040063,
    (53, 100, 46, 100): -0.827576,
    (8, 8, 8, 8): 0.309837,
    (4, 8, 4, 8): -0.702888,
    (0, 8, 0, 8): -2.197225,
    (530, 1000, 460, 1000): 2.633151,
    (2, 4, 0, 4): 0.615186,
    (10, 20, 0, 20): 6.104405,
    (25, 50, 0, 50): 18.146083,
    (30, 30, 18, 30): 7.883389,
    (24, 30, 12, 30): 4.339187,
    (12, 30, 0, 30): 6.967117,
}
SMALL = [(0, 0, 0, 0), (0, 0, 3, 5), (3, 5, 0, 0), (5, 5, 5, 5), (0, 6, 0, 6), (0, 7, 7, 7)]
SMALL += [(9, 9, 0, 9), (1, 1, 20, 60), (30, 60, 1, 1)]
LOPSIDED = [(3, 5, 400_000, 1_000_000), (40, 1_000_000, 0, 3), (50, 500_000, 20, 500_000)]
HUGE = [(260_000, 500_000, 250_000, 500_000), (600_000, 999_990, 3, 10), (5, 10, 9, 999_990)]
PRIORS = [((1, 1), (1, 1)), ((0.5, 0.5), (0.05, 0.25)), ((0.05, 3), (2.5, 0.5)), ((40, 1), (3, 7))]


def unlinked(e, n, f, m, background):
    return betaln(background[0] + e + f, background[1] + n + m - e - f) - betaln(*background)


def moments(first, second, count):
    """E[x^j] for j up to `count`, exactly, where x is Beta(first, second)."""
    values = [Fraction(1)]
    for j in range(count):
        values.append(values[-1] * (first + j) / (first + second + j))
    return values


def alternating(binomials, *factors):
    """The log of sum((-1)^j C(binomials, j) factors...), in exact rational arithmetic."""
    terms = enumerate(zip(*factors, strict=True))
    total = sum((-1) ** j * comb(binomials, j) * x * y for j, (x, y) in terms)
    return log(total.numerator) - log(total.denominator)


def exact_support(e, n, f, m, strength, background, preventive):
    """Expands (1 - xy)^k, where x and y are the two independent Beta variables."""
    (s1, s2), (b1, b2) = ([Fraction(str(x)) for x in prior] for prior in (strength, background))
    if preventive:  # P(effect) = background (1 - strength)
        k, x, y = n - e, (b1 + e + f, b2 + m - f), (s2 + e, s1)
    else:  # P(no effect) = (1 - background) (1 - strength)
        k, x, y = e, (b2 + n - e + m - f, b1 + f), (s2 + n - e, s1)
    linked = alternating(k, moments(*x, k), moments(*y, k))
    linked += betaln(*map(float, x)) + betaln(*map(float, y))
    return linked - betaln(*strength) - betaln(*background) - unlinked(e, n, f, m, background)


def found(counts, strength=(1, 1), background=(1, 1), **options):
    return irm.causal_support(
        *counts, strength_prior=strength, background_prior=background, **options
    ).support


@pytest.mark.parametrize("counts", REFERENCE)
def test_reference_values(counts):
    assert found(counts) == pytest.approx(REFERENCE[counts], abs=1e-6)


@pytest.mark.parametrize("preventive", [False, True])
def test_noisy_forms_match_rational_arithmetic(preventive):
    for (e, n, f, m), priors in product(SMALL + LOPSIDED, PRIORS):
        counts = (n - e, n, m - f, m) if preventive else (e, n, f, m)
        expected = exact_support(*counts, *priors, preventive)
        assert found(counts, *priors, preventive=preventive) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("form", ["noisy-or", "linear"])
@pytest.mark.parametrize("counts", HUGE)
def test_a_million_trials_match_a_one_dimensional_integral(counts, form):
    # Under uniform priors the strength integrates to an incomplete Beta function.
    e, n, f, m = counts
    background = beta(f + 1, m - f + (form == "linear"))
    cuts = [*background.ppf([1e-12, 0.5, 1 - 1e-12]), *beta(e + 1, n - e + 1).ppf([1e-9, 1 - 1e-9])]
    mass = quad(
        lambda w: background.pdf(w) * betaincc(e + 1, n - e + 1, w), 0, 1, points=cuts, limit=200
    )[0]
    linked = log(mass) + betaln(*background.args) + betaln(e + 1, n - e + 1)
    expected = linked + log(2) * (form == "linear") - unlinked(*counts, (1, 1))
    assert found(counts, form=form) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("linear", [False, True])
def test_the_sum_and_the_quadrature_agree_on_huge_tables_under_beta_priors(linear):
    for (e, n, f, m), (strength, background) in product(HUGE, PRIORS[1:3]):
        strength = (strength[0], 1) if linear else strength
        model = SupportModel(linear, False, strength, background)
        linked = log_marginal(np.array([e, n - e, f, m - f]), model)
        linked -= log_marginal(np.zeros(4, int), model)
        value = found((e, n, f, m), strength, background, form=model.form)
        assert value == pytest.approx(linked - unlinked(e, n, f, m, background), abs=1e-7)


@pytest.mark.parametrize("preventive", [False, True])
@pytest.mark.parametrize("priors", [((0.5, 0.5), (0.5, 0.7)), ((2, 3.5), (0.3, 2))])
def test_the_linear_form_matches_nested_adaptive_integration(priors, preventive):
    (s1, s2), (b1, b2) = priors
    tight = {"weight": "alg", "epsabs": 0, "epsrel": 1e-9, "limit": 200}

    def marginal(e, n, f, m):
        def over_strength(w):
            room, sign = (w, -1) if preventive else (1 - w, 1)

            def inner(u):
                p = w + sign * room * u
                return p**e * (1 - p) ** (n - e) * (1 - room * u + 1e-300) ** (s2 - 1)

            return w**f * (1 - w) ** (m - f) * quad(inner, 0, 1, wvar=(s1 - 1, 0), **tight)[0]

        poles = (b1 - 1 + s1, b2 - 1) if preventive else (b1 - 1, b2 - 1 + s1)
        # The ends are left out by a hair, where the inner integrand has its own pole.
        return quad(
            lambda w: over_strength(min(max(w, 1e-16), 1 - 1e-16)), 0, 1, wvar=poles, **tight
        )[0]

    whole = marginal(0, 0, 0, 0)
    for counts in [(6, 8, 2, 8), (2, 8, 6, 8)]:
        expected = log(marginal(*counts) / whole) - unlinked(*counts, (b1, b2))
        value = found(counts, *priors, form="linear", preventive=preventive)
        assert value == pytest.approx(expected, abs=1e-6)


def test_rows_that_span_blocks_equal_single_calls():
    rows = np.array([SMALL[6], HUGE[0], SMALL[0], HUGE[1], SMALL[8]])
    together = irm.causal_support(*rows.T)["support"].tolist()
    assert together == pytest.approx([found(row) for row in rows], abs=1e-8)


def test_the_strength_posterior_matches_closed_forms():
    # With no effects at all it is Beta(1, n + 1).
    strength = irm.causal_support(0, 8, 0, 8).strength
    assert strength.mean == pytest.approx(0.1, abs=1e-9)
    assert strength.interval() == pytest.approx(beta(1, 9).interval(0.95), abs=2e-4)
    assert strength.density == pytest.approx(beta(1, 9).pdf(strength.points), abs=1e-6)
    # With a million trials it closes in on causal power, or on Delta P in the linear form.
    counts = (350_000, 500_000, 250_000, 500_000)
    assert irm.causal_support(*counts).strength.mean == pytest.approx(0.4, abs=1e-5)
    assert irm.causal_support(*counts, form="linear").strength.mean == pytest.approx(0.2, abs=1e-5)
