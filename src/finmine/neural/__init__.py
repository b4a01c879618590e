"""Small feed-forward nets on one trainer: plain, maxout and autoassociative."""

from typing import TYPE_CHECKING

from finmine._core.lazy import lazy_exports
from finmine.neural._net import Net
from finmine.neural._train import Schedule, train

if TYPE_CHECKING:
    from finmine.neural._classifiers import MaxoutNet, NeuralNet

__all__ = ["MaxoutNet", "Net", "NeuralNet", "Schedule", "train"]
__getattr__ = lazy_exports(__name__, dict.fromkeys(["MaxoutNet", "NeuralNet"], "._classifiers"))
