# @package _global_
# The same, literally: only patches with ulcer, validated on patches of the training photos.
defaults:
  - override /sampling: patch_grid
  - override /augment: none
  - override /network: gated_fcn
  - override /loss: cross_entropy
  - override /optimizer: adadelta
  - override /scheduler: constant
  - override /inference: vote
  - override /sweep: adadelta

data:
  size: null
  batch_size: 2
  val: 0
  test: 0.1
trainer:
  max_epochs: ${by_budget:4,10,200}
  steps_per_epoch: ${by_budget:300,3000,null}
  monitor: pixel_accuracy
  keep: best
  patience: 10
  clip: null
