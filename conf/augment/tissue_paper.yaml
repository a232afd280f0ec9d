# The tissue paper's nine transforms. It gives no numbers, so these are ours.
_target_: dfu_lab.data.paper_augment.PaperAugment
chance: 0.5  # Of each flip, of scale with shift and rotation, of distortion, and of brightness with contrast.
blur_chance: 0.25
gaussian_blur: 1.5  # Pixels.
motion_blur: 7  # Pixels.
distortion: 0.2
brightness: 0.2
contrast: 0.2
scale: 0.1
shift: 0.0625
rotation: 45  # Degrees.
