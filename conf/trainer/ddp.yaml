# A process for each GPU, or CPU processes where there is none.
defaults:
  - single

devices: 2
