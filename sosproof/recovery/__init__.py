"""Tensor decomposition and dictionary learning."""

import lazy_loader

# So that `sosproof.models` can name this submodule without importing it early.
__getattr__, _, _ = lazy_loader.attach(__name__, submodules=["models"])
