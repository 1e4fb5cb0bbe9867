"""From a user's arguments to an adapter's call, and to gradients without autograd."""
