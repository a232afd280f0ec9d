import pytest
import torch

from dfu_lab.errors import UserError
from dfu_lab.networks.baselines import Baseline, unpooled
from dfu_lab.networks.padding import padded

DECODERS = ["fcn8", "fcn32", "segnet", "unet"]
NARROW = 1 / 16


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("encoder", ["plain", "vgg16", "resnet50"])
@pytest.mark.parametrize("decoder", DECODERS)
def test_each_baseline_trains_on_an_odd_size(decoder, encoder):
    network = Baseline(3, False, decoder, encoder, NARROW).to(memory_format=torch.channels_last)
    logits = network(torch.randn(2, 3, 21, 35).to(memory_format=torch.channels_last))
    assert logits.shape == (2, 3, 21, 35)
    logits.square().mean().backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None] == []
    assert next(network.encoder.parameters()).grad.isfinite().all()


@pytest.mark.parametrize("decoder", DECODERS)
def test_a_patch_trains_under_bf16(decoder):
    network = Baseline(2, False, decoder, "plain", NARROW)
    with torch.autocast("cpu", torch.bfloat16):
        logits = network(torch.randn(2, 3, 48, 64))
    logits.float().square().mean().backward()
    assert logits.shape == (2, 2, 48, 64)
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in network.parameters())


@pytest.mark.parametrize("decoder", DECODERS)
def test_only_the_head_depends_on_the_classes(decoder):
    two, seven = (Baseline(classes, True, decoder, "plain", NARROW).state_dict() for classes in (2, 7))
    changed = {name for name in two if two[name].shape != seven[name].shape}
    assert changed == {name for name in two if name.startswith("head.")}


@pytest.mark.parametrize(("decoder", "sides"), [("fcn32", [2]), ("fcn8", [2, 4, 8]), ("unet", [64])])
def test_maps_are_scored_at_the_strides_that_name_the_network(decoder, sides):
    network = Baseline(2, False, decoder, "plain", NARROW)
    maps = network.decoder(network.encoder(torch.randn(2, 3, 64, 64)))
    assert [features.shape[-1] for features in maps] == sides


def test_unpooling_puts_values_where_the_guide_peaked():
    guide = torch.tensor([[[[0.0, 9, 1, 2], [3, 4, 8, 5]], [[9, 0, 0, 0], [0, 0, 0, 9]]]])
    assert unpooled(torch.tensor([[[[6.0, 7]]]]), guide).tolist() == [[[[0, 6, 0, 0], [0, 0, 7, 0]]]]


def test_padding_adds_zeros_at_the_bottom_and_right_only_when_needed():
    result = padded(torch.ones(1, 3, 5, 8), 4)
    assert result.shape == (1, 3, 8, 8)
    assert result[..., :5, :].all()
    assert not result[..., 5:, :].any()


@pytest.mark.parametrize(
    ("decoder", "encoder", "message"),
    [("unett", "plain", "network.decoder.*'unet'"), ("unet", "vgg", "network.encoder.*'vgg16'")],
)
def test_a_misspelt_part_gets_a_suggestion(decoder, encoder, message):
    with pytest.raises(UserError, match=message):
        Baseline(2, False, decoder, encoder)
