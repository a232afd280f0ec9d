# Dice over the whole batch only: a crop's own is too noisy for rare classes.
defaults:
  - cross_entropy

batch_dice: 1
