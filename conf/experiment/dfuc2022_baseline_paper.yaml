# @package _global_
# The same, literally: AdaDelta at 0.001, cross-entropy, and stopping on pixel accuracy.
defaults:
  - dfuc2022_baseline
  - override /loss: cross_entropy
  - override /optimizer: adadelta
  - override /scheduler: constant
  - override /sweep: adadelta

data:
  batch_size: 2
  test: 0.1
optimizer:
  lr: 0.001
trainer:
  max_epochs: ${by_budget:4,10,200}
  monitor: pixel_accuracy
  patience: 10
  clip: null
