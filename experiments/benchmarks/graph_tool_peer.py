"""graph-tool's side of the benchmarks. It runs under graph-tool's own Python, without irm.

Usage: graph_tool_peer.py TASK INPUT.npz OUTPUT.npz
"""

import sys
import time
from pathlib import Path
from typing import Any

import graph_tool.all as gt
import numpy as np


def minimise(graph: Any, degree_corrected: bool = False) -> Any:
    return gt.minimize_blockmodel_dl(graph, state_args={"deg_corr": degree_corrected})


def flat(graph: Any, given: Any, degree_corrected: bool = False) -> dict[str, Any]:
    began = time.process_time()
    state = minimise(graph, degree_corrected)
    return {"seconds": time.process_time() - began, "classes": state.get_blocks().a}


def nested(graph: Any, given: Any) -> dict[str, Any]:
    """The recommended hierarchical fit: each node's class at each level."""
    gt.remove_self_loops(graph)
    began = time.process_time()
    state = gt.minimize_nested_blockmodel_dl(graph)
    seconds = time.process_time() - began
    levels = [state.project_partition(n, 0).a for n in range(len(state.get_levels()))]
    compact = [np.unique(level, return_inverse=True)[1] for level in levels]
    # Linux's own figure: `getrusage` would start from the peak of the process that started this.
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return {"seconds": seconds, "peak_mb": int(peak) / 1024, "levels": np.array(compact)}


def held_out(graph: Any, given: Any) -> dict[str, Any]:
    """Poisson rates of the hidden cells, in 50 draws over five degree-corrected fits."""
    sources, targets = given["hidden"].T
    edges, nodes, rates = graph.get_edges(), graph.num_vertices(), []
    for _ in range(5):
        state = minimise(graph, degree_corrected=True)
        for _ in range(10):
            state.multiflip_mcmc_sweep(niter=100)
            classes = np.unique(state.get_blocks().a, return_inverse=True)[1]
            count = classes.max() + 1
            between = np.zeros((count, count))
            np.add.at(between, tuple(classes[edges].T), 1)
            shares = []
            for end in range(2):
                degrees = np.bincount(edges[:, end], minlength=nodes) + 0.5
                shares.append(degrees / np.bincount(classes, degrees)[classes])
            # Half a link keeps an empty block or an unlinked node from predicting zero.
            blocks = between[classes[sources], classes[targets]] + 0.5
            rates.append(blocks * shares[0][sources] * shares[1][targets])
    return {"rates": np.array(rates, np.float32)}


def main() -> None:
    task, source, target = sys.argv[1:]
    given = np.load(source)
    gt.openmp_set_num_threads(1)
    gt.seed_rng(int(given["seed"]) + 1)
    np.random.seed(int(given["seed"]))
    graph = gt.Graph(directed=bool(given["directed"]))
    graph.add_vertex(int(given["nodes"]))
    graph.add_edge_list(given["cells"])
    tasks = {"plain": flat, "nested": nested, "held_out": held_out}
    tasks["corrected"] = lambda graph, given: flat(graph, given, degree_corrected=True)
    np.savez(target, **tasks[task](graph, given))


if __name__ == "__main__":
    main()
