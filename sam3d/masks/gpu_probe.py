"""A script that prints, as JSON, the GPUs that PyTorch can use, or why it can use none."""

import json
from typing import Any

import torch


def probe() -> dict[str, Any]:
    """`lasting` says that the answer holds until the driver, the card or PyTorch changes."""
    try:
        gpus = _gpus()
        # A card that this build has no kernels for is listed all the same, and fails only here.
        torch.ones(1, device=gpus[0][0]).add_(1).item()
    except (AssertionError, RuntimeError) as error:
        reason = str(error).partition("\n")[0][:200].rstrip(". ")
        if "no kernel image" not in reason:
            problem = f"PyTorch reports: {reason}."
            return {"gpus": [], "problem": problem, "lasting": "MPS" in reason}
        capability = "{}.{}".format(*torch.cuda.get_device_capability(0))
        problem = (
            f"PyTorch {torch.__version__} has no code for its compute capability, {capability}. "
            "Install a build of PyTorch that supports this card."
        )
        return {"gpus": [], "problem": problem, "lasting": True}
    return {"gpus": gpus, "problem": "", "lasting": True}


def _gpus() -> list[tuple[str, str, int]]:
    """Each one's device, name and bytes of memory. Apple's has no memory of its own."""
    if torch.backends.mps.is_built():
        return [("mps", "Apple GPU", 0)]
    cards = [torch.cuda.get_device_properties(i) for i in range(torch.cuda.device_count() or 1)]
    return [
        (f"cuda:{index}" if index else "cuda", card.name, card.total_memory)
        for index, card in enumerate(cards)
    ]


if __name__ == "__main__":
    print(json.dumps(probe()))
