_target_: dfu_lab.data.sampling.RandomCrops
size: ["${by_budget:96,160,384}", "${by_budget:96,160,384}"]
ulcer_share: 0.7
