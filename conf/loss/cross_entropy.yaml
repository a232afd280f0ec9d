_target_: dfu_lab.tasks.losses.SegmentationLoss
ulcer_weight: 1
