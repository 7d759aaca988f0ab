"""Running a job's chains: half from too few classes, and half from too many."""

from collections.abc import Callable, Sequence

from irm.blockmodel.model.terms import split_into_terms
from irm.blockmodel.sampler.dispatch import EitherSampler
from irm.blockmodel.sampler.efforts import ABOVE, BELOW, Start
from irm.blockmodel.sampler.general.sampler import BlockSampler
from irm.blockmodel.sampler.job import Job
from irm.blockmodel.sampler.sparse.links import index_links, suits
from irm.blockmodel.sampler.sparse.sampler import SparseSampler
from irm.blockmodel.sampler.stopping import schedule_of
from irm.chains import Chain, Run, Sampler, Workers, run_chains


def samplers_of(job: Job, origins: Sequence[Start] = (BELOW, ABOVE)) -> tuple[Sampler, ...]:
    """Chains take them in turn."""
    layout = job.layout
    if layout.origins[0].latent and layout.is_free:
        terms = split_into_terms(job.data, job.model)
        if suits(terms, layout.sizes):
            links = index_links(terms, layout.nodes)
            return tuple(
                EitherSampler(SparseSampler(layout, links, origin), BlockSampler(layout, origin))
                for origin in origins
            )
    return tuple(BlockSampler(layout, origin) for origin in origins)


def sample(
    job: Job,
    workers: Workers,
    chains: Sequence[Chain] | None = None,
    checkpoint: Callable[[Sequence[Chain]], None] | None = None,
) -> Run:
    plan, schedule = job.plan, schedule_of(job.layout, job.plan)
    start = plan.chains if chains is None else chains
    return run_chains(samplers_of(job), schedule, plan.seed, start, workers, checkpoint, plan.after)
