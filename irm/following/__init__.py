"""A learner that follows an experiment on pairs of objects, trial by trial."""
