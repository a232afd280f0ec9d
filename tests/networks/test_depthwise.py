import numpy as np
import pytest
import torch

from dfu_lab.networks.depthwise import FastDepthwise


@pytest.mark.parametrize("seed", range(40))
def test_gradients_equal_pytorchs(seed):
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    kernel, stride = rng.choice([3, 5, 7], 2).tolist(), rng.integers(1, 4, 2).tolist()
    padding = [int(rng.integers(side)) for side in kernel]
    layer = torch.nn.Conv2d(6, 6, kernel, stride, padding, groups=6, bias=seed % 2).double()
    images = torch.randn(rng.integers(1, 4), 6, *rng.integers(7, 16, 2), dtype=torch.float64, requires_grad=True)
    plain = layer(images)
    with FastDepthwise():
        fast = layer(images)
    assert ("Depthwise" in fast.grad_fn.name()) == (max(kernel) > 3 or max(stride) > 1)
    inputs, weights = [images, *layer.parameters()], torch.randn_like(plain)
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(torch.autograd.grad(fast, inputs, weights), torch.autograd.grad(plain, inputs, weights))
