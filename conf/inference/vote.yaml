# A pixel is ulcer only if every window over it says so.
defaults:
  - windows

window: [48, 64]
stride: [24, 32]
merge: vote
