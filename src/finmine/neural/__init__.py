"""Small feed-forward nets on one trainer: plain, maxout and autoassociative."""

from finmine._core.lazy import lazy_exports

__all__ = ["MaxoutNet", "NeuralNet"]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)
