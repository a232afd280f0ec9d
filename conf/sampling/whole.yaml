_target_: dfu_lab.data.sampling.WholePhotos
