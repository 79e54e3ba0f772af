"""Times a training step and the coupled distance's ground cost beside the same models in PyTorch.

Run it with the Python whose PyTorch is the yardstick: python3 tests/bench/learning.py [THREADS]
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn import functional

BENCH = Path(__file__).resolve().parents[2] / "build/bin/taskscape-bench-learn"
LAYOUTS = (torch.contiguous_format, torch.channels_last)


def conv(inputs: int, outputs: int, *, norm: bool = False, pool: bool = False) -> list[Any]:
    layers = [nn.Conv2d(inputs, outputs, 3, padding=1)]
    layers += [nn.BatchNorm2d(outputs)] * norm + [nn.MaxPool2d(2)] * pool
    return [*layers, nn.ReLU(inplace=True)]


def small() -> Any:
    stages = [layer for pair in ((3, 16), (16, 32), (32, 64)) for layer in conv(*pair, norm=True, pool=True)]
    return nn.Sequential(*stages, nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(256, 10))


def cnn() -> Any:
    return nn.Sequential(
        *conv(3, 32, norm=True),
        *conv(32, 64, pool=True),
        *conv(64, 128, norm=True),
        *conv(128, 128, pool=True),
        nn.Dropout2d(0.05),
        *conv(128, 256, norm=True),
        *conv(256, 256, pool=True),
        nn.Flatten(),
        nn.Linear(4096, 10),
    )


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        shrink = nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))
        self.shortcut = shrink if stride > 1 else nn.Identity()

    def forward(self, x: Any) -> Any:
        return self.body(x).add_(self.shortcut(x)).relu_()


def resnet18() -> Any:
    stem = [nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    blocks = [Block(widths[k], widths[k + 1], widths[k + 1] // widths[k]) for k in range(8)]
    return nn.Sequential(*stem, *blocks, nn.Flatten(), nn.Linear(512, 10))


def step_seconds(make: Callable[[], Any], layout: Any, batch: int, steps: int) -> float:
    model = make().to(memory_format=layout)
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9, weight_decay=5e-4)
    x, y = torch.rand(batch, 3, 32, 32).contiguous(memory_format=layout), torch.randint(10, (batch,))
    for step in range(steps + 2):
        if step == 2:
            start = time.perf_counter()
        optimiser.zero_grad(set_to_none=True)
        functional.cross_entropy(model(x), y).backward()
        optimiser.step()
    return (time.perf_counter() - start) / steps


@torch.no_grad()  # type: ignore[untyped-decorator]
def cost_seconds(make: Callable[[], Any], layout: Any, rows: int, block: int) -> float:
    """The plain batched form: each block's mixed pairs go through both networks as one batch."""
    before, after = (make().to(memory_format=layout).eval() for _ in range(2))
    source, target = torch.rand(2, rows, 3, 32, 32)
    start = time.perf_counter()
    for left, right in zip(source.split(block), target.split(block), strict=True):
        x = torch.lerp(left[:, None], right[None], 0.3).flatten(0, 1).contiguous(memory_format=layout)
        p, q = (model(x).double().log_softmax(1) for model in (before, after))
        (2 * (p.exp() * (p - q)).sum(1)).clamp_min(0).sqrt()
    return time.perf_counter() - start


def main() -> None:
    threads = int(sys.argv[1]) if len(sys.argv) > 1 else 1
    torch.set_num_threads(threads)
    print(f"PyTorch {torch.__version__}, {threads} thread(s); the better of its two memory layouts; best of three")
    for make, batch, steps, rows in ((small, 64, 30, 200), (cnn, 20, 4, 20), (resnet18, 64, 3, 20)):
        words = [str(word) for word in (BENCH, make.__name__, threads, batch, steps, rows, 20)]
        ours, steps_theirs, costs_theirs = [], [], []
        for _ in range(3):
            ours.append([float(word) for word in subprocess.check_output(words).split()])
            steps_theirs += [step_seconds(make, layout, batch, steps) for layout in LAYOUTS]
            costs_theirs += [cost_seconds(make, layout, rows, 20) for layout in LAYOUTS]
        for column, (name, theirs) in enumerate((("step", min(steps_theirs)), ("ground cost", min(costs_theirs)))):
            own = min(run[column] for run in ours)
            print(f"{make.__name__:9}{name:12}{1e3 * own:9.1f} ms {1e3 * theirs:9.1f} ms {theirs / own:6.2f}×")


if __name__ == "__main__":
    main()
