"""The log Bayes factor for classes, against each node being a class of its own."""
