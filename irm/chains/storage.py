"""Chains as named arrays, for `.npz` files without pickle."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm.chains.chain import Chain


def pack_chains(chains: Sequence[Chain]) -> Iterator[tuple[str, NDArray[Any]]]:
    """One at a time, since each is a copy. An entry must have the same shape in all draws."""
    headers = []
    for number, chain in enumerate(chains):
        draws = list(chain.draws.values())
        headers.append(
            {
                "generator": chain.generator,
                "sweeps": chain.sweeps,
                "fit_seconds": chain.fit_seconds,
                "compile_seconds": chain.compile_seconds,
                "kept": list(chain.draws),
            }
        )
        for name, value in (chain.snapshot or {}).items():
            yield f"chain{number}/snapshot/{name}", np.asarray(value)
        for name in draws[0] if draws else ():
            stack = np.array([draw[name] for draw in draws])
            yield f"chain{number}/draws/{name}", _differences(stack)
    yield "chains", np.array(json.dumps(headers))


def _differences(stack: NDArray[Any]) -> NDArray[Any]:
    """Labels change little between draws, so their XOR with the first compresses well.

    It works in place, and is its own inverse.
    """
    if stack.dtype.kind == "u":
        stack[1:] ^= stack[0]
    return stack


def unpack_chains(arrays: Mapping[str, NDArray[Any]]) -> list[Chain]:
    def below(prefix: str) -> dict[str, Any]:
        return {
            key[len(prefix) :]: np.array(arrays[key])[()]
            for key in arrays
            if key.startswith(prefix)
        }

    chains = []
    for number, header in enumerate(json.loads(str(arrays["chains"]))):
        stacks = {name: _differences(s) for name, s in below(f"chain{number}/draws/").items()}
        draws = {
            sweep: {name: stack[row] for name, stack in stacks.items()}
            for row, sweep in enumerate(header.pop("kept"))
        }
        snapshot = below(f"chain{number}/snapshot/") or None
        chains.append(Chain(snapshot=snapshot, draws=draws, **header))
    return chains
