# For experiment=tissue_transfer_paper, which holds the table: whole photos at 224 px, and cross-entropy.
defaults:
  - /sampling@sampling: whole
  - /loss@loss: cross_entropy
  - _self_

root: null
size: ${by_budget:96,224,224}
batch_size: ${lookup.first[0]}
max_epochs: ${by_budget:2,4,${lookup.first[3]}}
steps_per_epoch: ${by_budget:50,100,null}
repeats: ${oc.select:lookup.copies.${lookup.chosen.augment}.first,1}
optimizer:
  _target_: torch.optim.${lookup.first[2]}
  lr: ${lookup.first[1]}
