"""Certificates as users hold them, and the rules that compose them."""

import lazy_loader

# So that `sosproof.rules` can name this submodule without importing it early.
__getattr__, _, _ = lazy_loader.attach(__name__, submodules=["rules"])
