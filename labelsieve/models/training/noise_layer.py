"""The label noise layer of Vahtola et al. (2022)."""

import torch
from torch import Tensor, nn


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
