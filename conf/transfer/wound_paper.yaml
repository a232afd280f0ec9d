# The tissue paper's first stage: whole photos at 224 px, and cross-entropy.
defaults:
  - /sampling@sampling: whole
  - /loss@loss: cross_entropy
  - _self_

root: null
size: ${by_budget:96,224,224}
max_epochs: ${by_budget:2,4,66}
steps_per_epoch: ${by_budget:50,100,null}
