defaults:
  - cross_entropy

batch_dice: 0.5
image_dice: 0.5
