# @package _global_
# The recommended ulcer segmentation: a pretrained U-Net on crops that favour the ulcer.
data:
  size: ${by_budget:192,384,512}
  batch_size: ${by_budget:8,8,16}
inference:
  flips: true
  zooms: [1, 0.833, 1.25, 1.083]
  min_peak: 0.9
trainer:
  max_epochs: ${by_budget:4,4,20}
  steps_per_epoch: ${by_budget:150,750,400}
  encoder_rate: ${by_budget:1,0.1,0.1}
