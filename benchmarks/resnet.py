"""ResNet-20 for 32 by 32 images (He et al. 2016), with projections where the width doubles."""

from torch import Tensor, nn


def resnet20(width: int = 16) -> nn.Sequential:
    widths = [width * factor for factor in (1, 1, 1, 1, 2, 2, 2, 4, 4, 4)]
    return nn.Sequential(
        _normed(3, width, size=3),
        nn.ReLU(),
        *map(_Block, widths, widths[1:]),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(widths[-1], 10),
    )


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.branch = nn.Sequential(
            _normed(inputs, outputs, 3, stride), nn.ReLU(), _normed(outputs, outputs, 3)
        )
        self.shortcut = _normed(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.branch(x) + self.shortcut(x)).relu()


def _normed(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))
