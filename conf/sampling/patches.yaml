# The paper's patch, cut anywhere. Half of them are drawn without regard to ulcers.
_target_: dfu_lab.data.sampling.RandomCrops
size: [48, 64]
ulcer_share: 0.5
