# Without turning, a patch needs a far smaller region cut round it.
defaults:
  - clinic

turn: 0
