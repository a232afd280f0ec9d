_target_: dfu_lab.data.augment.Augment
