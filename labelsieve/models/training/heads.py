"""What sits on an encoder: a head, which turns token states into features, and a noise layer.

The heads are those of Wang, Baldwin and Verspoor (2022), and the layer is that of Vahtola et al.
(2022).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

_CHANNELS = 128


class ClsHead(nn.Module):
    """tanh(Wh + b) of the first token's state."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        self.width = hidden_size
        self.dense = nn.Linear(hidden_size, hidden_size)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return torch.tanh(self.dense(states[:, 0]))


class HConvHead(nn.Module):
    """Convolutions of width 2, 3 and 4, a shared one of width 2, then mean and max pooling.

    As in the authors' code, the first are as wide as the encoder, and nothing but the pooling is
    non-linear. Version 1, which saved models may have, was narrower and had ReLUs.
    """

    def __init__(self, hidden_size: int, version: int) -> None:
        super().__init__()
        self._rectifies = version == 1
        inner = _CHANNELS if version == 1 else hidden_size
        self.branches = nn.ModuleList(nn.Conv1d(hidden_size, inner, size) for size in (2, 3, 4))
        self.shared = nn.Conv1d(inner, _CHANNELS, 2)
        self.width = len(self.branches) * 2 * _CHANNELS

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        mask = mask[:, None, :]
        states = states.transpose(1, 2) * mask
        pooled = []
        for branch in self.branches:
            features = self._convolve(self.shared, self._convolve(branch, states, mask), mask)
            pooled += [features.sum(2) / mask.sum(2), features.masked_fill(~mask, -1e4).amax(2)]
        return torch.cat(pooled, dim=1)

    def _convolve(self, convolution: nn.Module, states: Tensor, mask: Tensor) -> Tensor:
        """Keeps the length, and zeroes the padding so that a row's batch does not affect it."""
        assert isinstance(convolution, nn.Conv1d)
        features: Tensor = convolution(functional.pad(states, (0, convolution.kernel_size[0] - 1)))
        return (torch.relu(features) if self._rectifies else features) * mask


class NoiseLayer(nn.Module):
    """p(y′|x) = softmax(Q ŷ). With confidences, Q = c Q₁ + (1 − c) Q₂. Each Q starts as I."""

    def __init__(self, classes: int, *, by_confidence: bool, learning_rate: float) -> None:
        super().__init__()
        self.learning_rate = learning_rate
        self.plain_loss = 0.0
        """The weight at the start of the head's own cross-entropy, which fades as training goes."""
        self.q = nn.Parameter(torch.eye(classes).repeat(2 if by_confidence else 1, 1, 1))

    def forward(self, logits: Tensor, confidence: Tensor) -> Tensor:
        """Turns the base head's logits into the logits of the given label."""
        noisy = logits.softmax(dim=1) @ self.q.transpose(1, 2)
        if len(self.q) == 1:
            return noisy[0]
        return torch.lerp(noisy[1], noisy[0], confidence[:, None])
