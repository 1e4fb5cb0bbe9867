"""The time and memory of a training step of transformers' Mamba, with and without `patch()`.

python -m bench.mamba
"""

import torch
from transformers import MambaConfig, MambaForCausalLM

from bench import training


def random_model(**sizes):
    """By default the published one of 130 million parameters."""
    return MambaForCausalLM(MambaConfig(**{"num_hidden_layers": 24, "use_cache": False, **sizes}))


def main():
    parser = training.arguments_parser(__doc__)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--tokens", type=int, default=512)
    parser.add_argument("--layers", type=int, default=24)
    parser.add_argument("--width", type=int, default=768)
    parser.add_argument("--bf16", action="store_true", help="run under autocast")
    parser.set_defaults(steps=6)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    model = random_model(num_hidden_layers=arguments.layers, hidden_size=arguments.width)
    model.to(arguments.device)
    shape = arguments.batch, arguments.tokens
    tokens = torch.randint(model.config.vocab_size, shape, device=arguments.device)

    def loss_of_batch():
        with torch.autocast(arguments.device, torch.bfloat16, enabled=arguments.bf16):
            return model(tokens, labels=tokens).loss

    training.compare("scan", "transformers", model, loss_of_batch, arguments)


if __name__ == "__main__":
    main()
