# A first stage, wound against background, whose weights but for the head start the second.
defaults:
  - /sampling@sampling: crops
  - /loss@loss: dice
  - /optimizer@optimizer: adamw
  - _self_

root: null  # Its photos and ulcer masks: a folder, a manifest, or a list such as [fuseg,medetec].
size: ${by_budget:192,384,512}
batch_size: ${by_budget:8,8,16}
repeats: 1
max_epochs: ${by_budget:2,4,10}
steps_per_epoch: ${by_budget:100,500,400}
