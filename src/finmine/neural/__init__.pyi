from ._classifiers import MaxoutNet as MaxoutNet, NeuralNet as NeuralNet
from ._net import Net as Net
from ._train import Schedule as Schedule, train as train
