defaults:
  - cross_entropy

batch_dice: 1
image_dice: 0
