_target_: dfu_lab.data.sampling.GridPatches
size: [48, 64]
stride: [24, 32]
min_ulcer: 0.1
