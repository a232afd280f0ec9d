# @package _global_
# The recommended tissue segmentation, for close-ups of wounds. It also learns from unlabelled photos.
data:
  masks: tissue
  size: ${by_budget:160,160,256}
  batch_size: ${by_budget:8,8,16}
  unlabelled_batch: ${by_budget:2,4,16}
sampling:
  size: ["${by_budget:96,128,224}", "${by_budget:96,128,224}"]
  ulcer_share: 1
loss:
  batch_dice: 1
  image_dice: 0
inference:
  flips: true
trainer:
  max_epochs: ${by_budget:4,5,20}
  steps_per_epoch: ${by_budget:120,200,200}
  monitor: class_mean_dice
  encoder_rate: ${by_budget:1,0.25,0.1}
  averaging: 0.99
