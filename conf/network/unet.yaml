_target_: dfu_lab.networks.unet.UNet
width: ${by_budget:0.125,0.25,1}
pretrained: false  # It has no pretrained weights.
