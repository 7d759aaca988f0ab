"""Learn the abstract structure behind relational and causal data."""

import lazy_loader

# The names in `__init__.pyi` are imported on first use, so `irm --help` loads no large library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
