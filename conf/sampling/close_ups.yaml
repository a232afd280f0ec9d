defaults:
  - crops

size: ["${by_budget:96,128,224}", "${by_budget:96,128,224}"]
ulcer_share: 1
