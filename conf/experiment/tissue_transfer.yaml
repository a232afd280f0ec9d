# @package _global_
# Wound against background on transfer.root, without the held-out feet; then tissues on data.root.
defaults:
  - tissue
  - override /transfer: wound
