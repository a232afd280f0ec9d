# @package _global_
# The tissue paper, literally: random weights, a random 60/20/20 split of photos, and its best settings.
defaults:
  - override /transfer: wound_paper
  - override /sampling: whole
  - override /augment: tissue_paper
  - override /network: unet
  - override /loss: cross_entropy
  - override /optimizer: tissue_paper
  - override /scheduler: constant
  - override /sweep: tissue_paper

# What its sweeps found, as [batch, rate, optimiser, epochs], by network, stage and augmentation.
lookup:
  unet:
    first: {none: [6, 0.0486, SGD, 48], tissue_paper: [6, 0.0853, SGD, 66]}
    none: {none: [12, 0.0228, SGD, 41], tissue_paper: [11, 0.0105, SGD, 41]}
    wound_paper: {none: [7, 0.0853, SGD, 44], tissue_paper: [9, 0.0890, SGD, 40]}
  enet:
    first: {none: [20, 0.0016, Adam, 56], tissue_paper: [5, 0.0323, SGD, 87]}
    none: {none: [4, 0.0041, RMSprop, 56], tissue_paper: [20, 0.0286, Adam, 57]}
    wound_paper: {none: [13, 0.0521, SGD, 52], tissue_paper: [6, 0.0871, SGD, 51]}
  deeplabv3:
    first: {none: [5, 0.0586, SGD, 36], tissue_paper: [8, 0.0643, SGD, 20]}
    none: {none: [3, 0.0142, SGD, 26], tissue_paper: [7, 0.0534, SGD, 24]}
    wound_paper: {none: [4, 0.0484, SGD, 24], tissue_paper: [7, 0.0549, SGD, 30]}
  segnet:
    first: {none: [3, 0.0554, Adam, 36], tissue_paper: [10, 0.0116, SGD, 67]}
    none: {none: [3, 0.0051, RMSprop, 58], tissue_paper: [11, 0.0223, SGD, 54]}
    wound_paper: {none: [7, 0.0941, SGD, 26], tissue_paper: [7, 0.0445, SGD, 39]}
  # It trained on each photo with 4 augmented copies in the first stage, and with 9 in the second.
  copies: {tissue_paper: {first: 5, second: 10}}
  # Outside the paper's grid, its U-Net's best.
  first: ${oc.select:lookup.${lookup.chosen.network}.first.${lookup.chosen.augment},${lookup.unet.first.tissue_paper}}
  second: ${oc.select:lookup.${lookup.chosen.network}.${lookup.chosen.transfer}.${lookup.chosen.augment},${lookup.unet.wound_paper.tissue_paper}}

data:
  masks: tissue
  size: ${by_budget:96,224,224}
  batch_size: ${lookup.second[0]}
  val: 0.2
  test: 0.2
  keep_split: false
  grouping: none
trainer:
  max_epochs: ${by_budget:4,10,${lookup.second[3]}}
  steps_per_epoch: ${by_budget:50,50,null}
  repeats: ${oc.select:lookup.copies.${lookup.chosen.augment}.second,1}
  monitor: class_mean_dice
  keep: best
  clip: null
sweep:
  trials: ${by_budget:4,30,30}
