"""The time and memory of a training step of a PyG model, with and without `patch()`.

python -m bench.graph_network
"""

import torch
from torch_geometric import EdgeIndex
from torch_geometric.nn import GATConv, SAGEConv, aggr

from bench import training


class Network(torch.nn.Module):
    """Attention, then the maximum over each node's neighbours, then that over each graph."""

    def __init__(self, width, heads=8):
        super().__init__()
        # Adding loops would lose the order of the edges.
        self.attend = GATConv(width, width // heads, heads, add_self_loops=False)
        self.neighbours = SAGEConv(width, width, aggr="max")
        self.pool = aggr.MaxAggregation()

    def forward(self, x, edges, graphs):
        x = torch.nn.functional.elu(self.attend(x, edges))
        return self.pool(self.neighbours(x, edges), ptr=graphs)


def random_batch(nodes, edges, width, graphs=8):
    """Features, edges that are sorted by target, and the offsets of each graph's nodes."""
    offsets = torch.arange(graphs + 1) * nodes // graphs
    target = torch.randint(nodes, (edges,)).sort().values
    graph = torch.bucketize(target, offsets, right=True) - 1
    source = offsets[graph] + torch.randint(nodes, (edges,)) % offsets.diff()[graph]
    pairs = EdgeIndex(torch.stack([source, target]), sparse_size=(nodes, nodes), sort_order="col")
    return torch.randn(nodes, width), pairs, offsets


def main():
    parser = training.arguments_parser(__doc__)
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--edges", type=int, default=1_000_000)
    parser.add_argument("--width", type=int, default=64)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    model = Network(arguments.width).to(arguments.device)
    batch = random_batch(arguments.nodes, arguments.edges, arguments.width)
    batch = [each.to(arguments.device) for each in batch]
    training.compare("reductions", "PyG", model, lambda: model(*batch).square().mean(), arguments)


if __name__ == "__main__":
    main()
