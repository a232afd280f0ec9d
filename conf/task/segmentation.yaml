_target_: dfu_lab.tasks.segmentation.Segmentation
