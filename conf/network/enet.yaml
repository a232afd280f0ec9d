_target_: dfu_lab.networks.enet.ENet
width: ${by_budget:0.5,1,1}
pretrained: false  # It has no pretrained weights.
