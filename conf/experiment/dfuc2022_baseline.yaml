# @package _global_
# The DFUC2022 paper's twelve baselines on whole photos: network.decoder= network.encoder=
defaults:
  - override /sampling: whole
  - override /augment: none
  - override /network: baseline

data:
  size: ${by_budget:128,256,640}
  batch_size: ${by_budget:4,4,8}
optimizer:
  lr: ${by_budget:0.002,0.001,0.0001}
trainer:
  max_epochs: ${by_budget:4,10,60}
  steps_per_epoch: ${by_budget:60,150,null}
  keep: best
