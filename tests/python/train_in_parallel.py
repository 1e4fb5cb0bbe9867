"""A model that calls ops, and its training under `torchrun`, for test_torch_distributed.py."""

import sys

import torch
from torch import distributed, nn

import opgraft as og

SNAKE = og.op("""op snake(x[N, C], alpha[C]) -> y like x {
  y[n, c] = x[n, c] + sin(alpha[c] * x[n, c]) ** 2 / alpha[c]
}""")


class Model(nn.Module):
    def __init__(self, activation):
        super().__init__()
        torch.manual_seed(0)
        self.activation = activation
        self.first, self.last = nn.Linear(3, 8), nn.Linear(8, 1)
        self.alpha = nn.Parameter(torch.rand(8) + 0.5)

    def forward(self, x):
        return self.last(self.activation(self.first(x), self.alpha))


def train(model, share=slice(None)):
    """The gradients of each step, on a share of every batch."""
    optimizer, history = torch.optim.SGD(model.parameters(), lr=0.1), []
    for batch in torch.randn(3, 12, 3, generator=torch.Generator().manual_seed(1)):
        x = batch[share]
        optimizer.zero_grad()
        (model(x) - x.prod(1, keepdim=True)).square().mean().backward()
        history.append([parameter.grad.clone() for parameter in model.parameters()])
        optimizer.step()
    return history


if __name__ == "__main__":
    distributed.init_process_group("gloo")
    rank, share = distributed.get_rank(), slice(distributed.get_rank(), None, 2)
    eager, compiled = (nn.parallel.DistributedDataParallel(Model(SNAKE)) for _ in range(2))
    compiled.module.compile(fullgraph=True, backend="aot_eager")
    histories = [train(model, share) for model in (eager, compiled)]
    torch.save((histories, og.stats()["launches"]), f"{sys.argv[1]}/{rank}.pt")
    distributed.destroy_process_group()
