_target_: dfu_lab.networks.light_unet.LightUNet
encoder: ${by_budget:mobilenetv3_small_100,convnext_tiny.fb_in22k_ft_in1k,convnext_tiny.fb_in22k_ft_in1k}
pretrained: ${by_budget:false,true,true}  # The demo needs no connection.
channels: ${by_budget:[48,32,24,16],[96,64,32,16],[256,128,96,64]}
