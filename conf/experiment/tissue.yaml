# @package _global_
# The recommended tissue segmentation, for close-ups of wounds.
defaults:
  - override /sampling: close_ups
  - override /augment: gentle
  - override /network: fine_unet
  - override /loss: pooled_dice

data:
  masks: tissue
  size: ${by_budget:160,160,256}
  batch_size: ${by_budget:8,8,16}
inference:
  flips: true
trainer:
  max_epochs: ${by_budget:4,8,20}
  steps_per_epoch: ${by_budget:150,200,200}
  monitor: class_mean_dice
  encoder_rate: ${by_budget:1,0.5,0.1}
  averaging: 0.99
