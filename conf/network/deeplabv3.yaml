defaults:
  - smp

architecture: DeepLabV3
encoder: ${by_budget:test_resnet,resnet18.a1_in1k,resnet50.a1_in1k}
pretrained: false  # As in the tissue paper.
options:
  decoder_channels: ${by_budget:32,64,256}
