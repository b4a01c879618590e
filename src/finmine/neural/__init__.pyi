from ._classifiers import MaxoutNet as MaxoutNet, NeuralNet as NeuralNet
from ._net import Net as Net, TrainingSchedule as TrainingSchedule, train as train
