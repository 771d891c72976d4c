"""Whether training could pass through an answer."""

from typing import Any

import torch
from torch import Tensor

from .exercise import Function


def gradient_of(function: Function, first: Tensor, *others: Any) -> Tensor:
    """The gradient of the result's sum by the first argument. It is 0 wherever it was cut."""
    with torch.inference_mode(False), torch.enable_grad():
        source = first.clone().requires_grad_()
        result = function(source.clone(), *others)  # like a network's output, this is no leaf
        if not isinstance(result, Tensor):
            raise TypeError(f"only a tensor has a gradient, and this is a {type(result).__name__}")
        if result.requires_grad:
            result.sum().backward()
    return torch.zeros_like(first) if source.grad is None else source.grad
