# @package _global_
# The tissue paper, literally: its U-Net from random weights, and a random 60/20/20 split of photos.
defaults:
  - override /transfer: wound_paper
  - override /sampling: whole
  - override /augment: tissue_paper
  - override /network: unet
  - override /loss: cross_entropy
  - override /optimizer: sgd
  - override /scheduler: constant
  - override /sweep: tissue_paper

data:
  masks: tissue
  size: ${by_budget:96,224,224}
  batch_size: 9
  val: 0.2
  test: 0.2
  keep_split: false
  grouping: none
optimizer:
  lr: 0.089
trainer:
  max_epochs: ${by_budget:4,10,40}
  steps_per_epoch: ${by_budget:50,50,null}
  monitor: class_mean_dice
  keep: best
  clip: null
sweep:
  trials: ${by_budget:4,30,30}
