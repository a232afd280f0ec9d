# Tissues are told apart by colour, so it is changed less.
defaults:
  - clinic

colour: 0.1
tint: 0.02
