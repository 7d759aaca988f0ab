"""Running a job's chains: half from too few classes, and half from too many."""

from collections.abc import Callable, Sequence

import numpy as np

from irm.blockmodel.model.terms import split_into_terms
from irm.blockmodel.model.units import ViewOptions
from irm.blockmodel.sampler.efforts import ABOVE, BELOW, Start
from irm.blockmodel.sampler.general.sampler import BlockSampler
from irm.blockmodel.sampler.job import Job
from irm.blockmodel.sampler.scouting import scout
from irm.blockmodel.sampler.sparse.links import index_links, suits
from irm.blockmodel.sampler.sparse.sampler import SparseSampler
from irm.blockmodel.sampler.stopping import schedule_of
from irm.blockmodel.sampler.views.sampler import FEW_SEEDS, MANY_SEEDS, AnchoredSampler, ViewSampler
from irm.blockmodel.sampler.views.subsets import Subset
from irm.chains import Chain, Run, Sampler, Workers, run_chains
from irm.chains.driver import new_chains


def samplers_of(job: Job, origins: Sequence[Start] = (BELOW, ABOVE)) -> tuple[Sampler, ...]:
    """Chains take them in turn."""
    if job.sorting is not None:
        return _sorting_samplers(job, job.sorting, origins)
    layout = job.layout
    if layout.origins[0].latent and layout.is_free:
        terms = split_into_terms(job.data, job.model)
        if suits(terms, layout.sizes):
            links = index_links(terms, layout.nodes)
            return tuple(SparseSampler(layout, links, origin) for origin in origins)
    return tuple(BlockSampler(layout, origin) for origin in origins)


def _sorting_samplers(
    job: Job, sorting: ViewOptions, origins: Sequence[Start]
) -> tuple[Sampler, ...]:
    whole, seeds = job.whole, [MANY_SEEDS if origin.above else FEW_SEEDS for origin in origins]
    if not whole.units.is_anchored:
        everything = whole.of_units(np.arange(len(whole.units)))
        return tuple(ViewSampler(everything, count) for count in seeds)
    links, forks = whole.of_units([0]), Subset(whole, np.flatnonzero(whole.units.is_fork), True)
    bases = samplers_of(Job(links.data, links.model, job.plan), origins)
    return tuple(
        AnchoredSampler(base, links, forks, count, sorting.views)
        for base, count in zip(bases, seeds, strict=True)
    )


def sample(
    job: Job,
    workers: Workers,
    chains: Sequence[Chain] | None = None,
    checkpoint: Callable[[Sequence[Chain]], None] | None = None,
) -> Run:
    plan = job.plan
    schedule = schedule_of(job.layout if job.sorting is None else job.whole.layout, plan)
    samplers = samplers_of(job)
    if chains is None:
        chains = new_chains(plan.chains, plan.seed, schedule)
        scout(job, samplers, chains, workers)
    return run_chains(samplers, schedule, plan.seed, chains, workers, checkpoint, plan.after)
