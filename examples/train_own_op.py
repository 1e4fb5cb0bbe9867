"""Writes a new layer as an op, and trains a PyTorch model through it, on the GPU if there is one.

The layer is that of a Kolmogorov-Arnold network: each connection is a learnt curve, not a weight.
In PyTorch alone it would gather a [batch, inputs, outputs] tensor twice; as an op it keeps none.
"""

import argparse

import torch

import opgraft as og

curves = og.op("""
# Curve (i, o) is piecewise linear through K knots that are spread evenly over [-1, 1].
op curves(x[B, I], knots[I, K, O]) -> y[B, O] {
  require K >= 2, "a curve needs two knots"
  for b < B, i < I, o < O {
    let at = (clamp(x[b, i], -1, 1) + 1) / 2 * (K - 1)
    let k = clamp(int(at), 0, K - 2)
    y[b, o] += lerp(knots[i, k, o], knots[i, k + 1, o], at - k)
  }
}
""")


class Curves(torch.nn.Module):
    def __init__(self, inputs, outputs, knots=12):
        super().__init__()
        # The curves start straight, as a linear layer.
        slopes = torch.randn(inputs, 1, outputs) / inputs
        self.knots = torch.nn.Parameter(slopes * torch.linspace(-1, 1, knots)[:, None])

    def forward(self, x):
        return curves(x, self.knots)


def target(x):
    return torch.exp(torch.sin(torch.pi * x[:, :1]) + x[:, 1:] ** 2) / 4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--batch", type=int, default=4096)
    arguments = parser.parse_args()

    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    print(f"Fitting exp(sin(pi x) + y^2) / 4 on {device}")
    model = torch.nn.Sequential(Curves(2, 8), Curves(8, 1)).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for step in range(arguments.steps + 1):
        x = 2 * torch.rand(arguments.batch, 2, device=device) - 1
        loss = torch.nn.functional.mse_loss(model(x), target(x))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % max(arguments.steps // 10, 1) == 0:
            print(f"step {step:5}  loss {loss.item():.6f}")


if __name__ == "__main__":
    main()
