# @package _global_
# The DFUC2022 paper's DeepLabv3+, for its study of manual against refined labels.
defaults:
  - dfuc2022_baseline
  - override /network: deeplabv3plus
