_target_: dfu_lab.networks.segnet.SegNet
width: ${by_budget:0.125,0.25,1}
pretrained: false  # It has no pretrained weights.
