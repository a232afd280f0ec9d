# The paper's patch, cut anywhere. Most are drawn without regard to ulcers.
_target_: dfu_lab.data.sampling.RandomCrops
size: [48, 64]
ulcer_share: 0.35
