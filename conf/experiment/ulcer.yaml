# @package _global_
# The recommended ulcer segmentation: a pretrained U-Net on crops that favour the ulcer.
data:
  size: ${by_budget:192,384,512}
  batch_size: ${by_budget:8,8,16}
inference:
  flips: true
  min_peak: 0.9
trainer:
  max_epochs: ${by_budget:4,10,20}
  steps_per_epoch: ${by_budget:150,800,400}
  encoder_rate: ${by_budget:1,0.25,0.1}
