"""Inference with logical theories on simulated worlds: CPU time and Monte Carlo error."""

import logging
import time

import irm

# Theory, its parameters, entities, trials.
CASES = [
    ("blicket", {"contact": 0.2}, {"Block": 20}, 20),
    ("blicket", {"contact": 0.06}, {"Block": 40}, 80),
    ("blicket-deterministic", {"contact": 0.06}, {"Block": 40}, 60),
    ("machines", {"contact": 0.1, "epsilon": 0}, {"Block": 15, "Machine": 4}, 60),
    ("lights", {"contact": 0.02, "link": 0.5}, {"Block": 18}, 100),
    ("lights-mutual", {"contact": 0.01}, {"Block": 40}, 20),
    ("blicket", {"contact": 0.005}, {"Block": 500}, 1000),
]


def main() -> None:
    logging.getLogger("irm").setLevel("WARNING")
    irm.infer("blicket", "a+", method="sampled", draws=4)  # compiles
    for name, parameters, entities, trials in CASES:
        theory = irm.Theory.load(name, **parameters)
        world = theory.sample(entities, trials, seed=0)
        began = time.process_time()
        result = irm.infer(theory, world.trials, entities=entities, seed=0, jobs=1)
        seconds = time.process_time() - began
        error = "exact" if result.exact else f"{result.facts['standard_error'].max():.3f}"
        print(
            f"{name} {parameters} {entities}, {trials} trials: {seconds:.1f} CPU s, "
            f"largest standard error {error}, converged {result.converged}"
        )


if __name__ == "__main__":
    main()
