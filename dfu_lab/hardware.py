"""What this machine computes fastest."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from dfu_lab.errors import UserError


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 runs in hardware. Where it is emulated it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def autocast(device: torch.device, precision: str | int = "auto") -> torch.autocast:
    """Mixed precision: `bf16`, `32` for none, or `auto` for bfloat16 where the hardware has it."""
    enabled = has_bfloat16(device) if precision == "auto" else precision == "bf16"
    # A CUDA graph cannot capture the cache of cast weights.
    return torch.autocast("cuda" if device.type == "cuda" else "cpu", torch.bfloat16, enabled, cache_enabled=False)


def describe(device: torch.device, ranks: int) -> str:
    """Such as `2 x CPU (4 threads, AVX512)`, for a run's record."""
    cpu = f"CPU ({torch.get_num_threads()} threads, {torch.backends.cpu.get_cpu_capability()})"
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else cpu
    return name if ranks == 1 else f"{ranks} x {name}"


@contextmanager
def memory_advice(remedy: str) -> Iterator[None]:
    """Turn running out of GPU or host memory into a message that names the setting to change."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, torch.OutOfMemoryError | MemoryError) or "allocate memory" in str(error):
            raise UserError(f"Out of memory. {remedy}") from error
        raise
