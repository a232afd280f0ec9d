defaults:
  - cross_entropy

ulcer_weight: 2  # The DFUC2022 paper gives no weights.
