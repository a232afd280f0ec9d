defaults:
  - cross_entropy

batch_dice: 0.3
