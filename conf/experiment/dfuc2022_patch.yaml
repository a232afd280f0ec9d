# @package _global_
# The DFUC2022 paper's gated patch network and vote, with background patches and a sound split.
defaults:
  - override /sampling: patches
  - override /augment: upright
  - override /network: gated_fcn
  - override /loss: patch_dice
  - override /inference: vote

data:
  size: ${by_budget:192,320,384}
  batch_size: ${by_budget:16,16,128}
optimizer:
  lr: ${by_budget:0.005,0.003,0.0002}
trainer:
  max_epochs: ${by_budget:4,10,20}
  steps_per_epoch: ${by_budget:200,1000,1000}
