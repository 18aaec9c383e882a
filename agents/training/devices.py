"""The Torch device that a run asks for, and what it can do."""

import torch

from gin_env.checks import brief


def usable_device(name: str) -> torch.device:
    try:
        torch.ones(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"cannot use the device {brief(name)}: {str(error).splitlines()[0][:200]}") from None
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device computes in bfloat16 itself. Where Torch has to imitate it, it is slower than float32."""
    if device.type == "cuda":
        with torch.cuda.device(device):  # Torch answers for the current GPU.
            return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def is_out_of_memory(error: BaseException) -> bool:
    """On the processor, Torch says so only in the words of a `RuntimeError`."""
    refused = isinstance(error, RuntimeError) and "DefaultCPUAllocator" in str(error)
    return refused or isinstance(error, MemoryError | torch.OutOfMemoryError)
