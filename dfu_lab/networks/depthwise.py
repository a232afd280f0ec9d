"""Faster gradients for depthwise convolutions on the CPU.

PyTorch's CPU backend has no tuned kernel for two of them: the weights' gradient when the kernel is over
3x3, and the input's when the stride is over 1. They take most of a MobileNet or ConvNeXt step. Each is
itself a forward depthwise convolution, which is tuned, so it is computed as one.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.grad import conv2d_weight
from torch.overrides import TorchFunctionMode

Pair = tuple[int, int]


class FastDepthwise(TorchFunctionMode):
    """Inside this context, the slow depthwise convolutions record the faster backward pass."""

    def __torch_function__(self, func: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.conv2d and len(args) == 7 and _is_slow(*args):
            images, weight, bias, stride, padding = args[:5]
            dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else images.dtype
            bias = None if bias is None else bias.to(dtype)
            return _Depthwise.apply(images.to(dtype), weight.to(dtype), bias, stride, padding)
        return func(*args, **(kwargs or {}))


def _is_slow(images: Tensor, weight: Tensor, _: Any, stride: Any, padding: Any, dilation: Any, groups: int) -> bool:
    return (
        images.device.type == "cpu"
        and 1 < groups == weight.shape[0] == images.shape[1]
        and isinstance(stride, tuple)
        and isinstance(padding, tuple)
        and dilation == (1, 1)
        and all(pad < side for pad, side in zip(padding, weight.shape[2:], strict=True))
        and (max(weight.shape[2:]) > 3 or max(stride) > 1)
    )


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, images: Tensor, weight: Tensor, bias: Tensor | None, stride: Pair, padding: Pair) -> Tensor:
        ctx.save_for_backward(images, weight)
        ctx.stride, ctx.padding = stride, padding
        return F.conv2d(images, weight, bias, stride, padding, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        images, weight = ctx.saved_tensors
        for_images, for_weight, for_bias = ctx.needs_input_grad[:3]
        return (
            _input_gradient(gradient, images, weight, ctx.stride, ctx.padding) if for_images else None,
            _weight_gradient(gradient, images, weight, ctx.stride, ctx.padding) if for_weight else None,
            gradient.sum((0, 2, 3)) if for_bias else None,
            None,
            None,
        )


def _input_gradient(gradient: Tensor, images: Tensor, weight: Tensor, stride: Pair, padding: Pair) -> Tensor:
    """Spread the gradient out to stride 1, then convolve it with the mirrored kernel."""
    kernel = weight.shape[2:]
    if stride != (1, 1):
        height, width = (images.shape[2 + axis] + 2 * padding[axis] - kernel[axis] + 1 for axis in (0, 1))
        spread = gradient.new_zeros(len(images), height, width, len(weight)).permute(0, 3, 1, 2)
        spread[:, :, :: stride[0], :: stride[1]] = gradient
        gradient = spread
    margin = (kernel[0] - 1 - padding[0], kernel[1] - 1 - padding[1])
    return F.conv2d(gradient, weight.flip(2, 3), padding=margin, groups=len(weight))


def _weight_gradient(gradient: Tensor, images: Tensor, weight: Tensor, stride: Pair, padding: Pair) -> Tensor:
    """Convolve each photo's channel with its own gradient, and sum over the photos."""
    if max(weight.shape[2:]) <= 3:
        return conv2d_weight(images, weight.shape, gradient, stride, padding, groups=len(weight))
    batch, channels, height, width = images.shape
    stacked = images.permute(2, 3, 0, 1).reshape(1, height, width, -1).permute(0, 3, 1, 2)
    kernels = gradient.reshape(batch * channels, 1, *gradient.shape[2:])
    products = F.conv2d(stacked, kernels, padding=padding, dilation=stride, groups=batch * channels)
    return products[0, :, : weight.shape[2], : weight.shape[3]].unflatten(0, (batch, channels)).sum(0)[:, None]
