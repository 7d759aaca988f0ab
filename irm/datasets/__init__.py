"""Named data sets."""

from irm.datasets.dataset import Dataset
from irm.datasets.generator import planted
from irm.datasets.loaders import load
from irm.datasets.registry import catalogue, names

__all__ = ["Dataset", "catalogue", "load", "names", "planted"]
