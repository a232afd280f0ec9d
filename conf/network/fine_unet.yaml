# For thin rims of tissue: on a CPU, a smaller encoder that leaves time to decode one level further.
defaults:
  - light_unet

encoder: ${by_budget:mobilenetv3_small_100,mobilenetv3_large_100.ra_in1k,convnext_tiny.fb_in22k_ft_in1k}
channels: ${by_budget:[48,32,24,16],[96,64,32,24,16],[256,128,96,64]}
