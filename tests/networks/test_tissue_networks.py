"""What is particular to the tissue paper's four networks."""

import pytest
import torch

from dfu_lab.errors import UserError
from tests.networks.test_contract import build


def at_full_size(name):
    with torch.device("meta"):
        return build(f"network={name} budget=full", classes=7).eval()


@pytest.mark.parametrize(
    ("name", "millions", "tolerance"),
    # As published for ENet and SegNet; torchvision's DeepLab, less its auxiliary head; the U-Net's layers, summed.
    [("unet", 17.27, 0.001), ("enet", 0.37, 0.03), ("segnet", 29.46, 0.002), ("deeplabv3", 39.64, 0.001)],
)
def test_the_full_network_has_its_known_size(name, millions, tolerance):
    count = sum(weight.numel() for weight in at_full_size(name).parameters())
    assert count / 1e6 == pytest.approx(millions, rel=tolerance)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("unet", (512, 14, 14)), ("enet", (128, 28, 28)), ("segnet", (512, 7, 7)), ("deeplabv3", (2048, 28, 28))],
)
def test_the_encoder_ends_in_the_papers_features(name, shape):
    assert at_full_size(name).encoder(torch.zeros(1, 3, 224, 224, device="meta"))[-1].shape[1:] == shape


def test_the_unet_decoder_has_the_papers_depths():
    depths = [
        (block[0].in_channels, block[0].out_channels, block[3].out_channels) for block in at_full_size("unet").decoder
    ]
    assert depths == [(1024, 512, 256), (512, 256, 128), (256, 128, 64), (128, 64, 64)]


@pytest.mark.parametrize("name", ["unet", "enet", "segnet", "deeplabv3"])
def test_it_trains_under_bf16_with_channels_last(name):
    torch.manual_seed(0)
    network = build(f"network={name} budget=demo", classes=7).to(memory_format=torch.channels_last)
    with torch.autocast("cpu", torch.bfloat16):
        logits = network(torch.randn(2, 3, 37, 50).to(memory_format=torch.channels_last))
    assert logits.shape == (2, 7, 37, 50)
    logits.float().square().mean().backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())
    assert next(network.encoder.parameters()).grad.any()


@pytest.mark.parametrize("name", ["unet", "enet", "segnet"])
def test_weights_that_do_not_exist_are_refused(name):
    with pytest.raises(UserError, match="pretrained=false"):
        build(f"network={name} network.pretrained=true", classes=2)
