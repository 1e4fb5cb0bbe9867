"""docs/recipes.md: its code runs, and its ops agree with PyTorch."""

import re
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

import opgraft as og
from bench import in_place

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text()
IMPORTS, *RECIPES = PAGE.split("\n## ")


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.partition("\n")[0])
def test_a_recipe_runs_alone_and_prints_what_it_says(recipe, capsys):
    assert "```python" in recipe
    exec("\n".join(re.findall(r"```python\n(.*?)```", IMPORTS + recipe, re.DOTALL)), {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*# (.*)", recipe)


def test_the_lennard_jones_forces_are_those_of_the_textbook():
    x, box = in_place.crystal(125, "cpu")
    x = x.double()
    gaps = (x[:, None] - x + box / 2) % box - box / 2
    r = gaps.norm(dim=2).fill_diagonal_(torch.inf)
    r[r >= 2.5] = torch.inf
    energy, gradients = in_place.recipe("lennard_jones").value_and_grad(x, box=box)
    assert_close(energy, (4 * (r**-12 - r**-6)).triu().sum())
    assert_close(-gradients["x"], ((48 * r**-14 - 24 * r**-8)[..., None] * gaps).sum(1))


def test_a_position_past_the_cache_is_a_range_error():
    cache = torch.zeros(2, 4, 3)
    with pytest.raises(og.RangeError, match="next"):
        in_place.recipe("append").into(cache, cache, torch.ones(2, 3), at=4)
    assert not cache.any()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_benchmark_of_the_recipes_agrees_with_its_peers(device, capsys):
    in_place.main(["--device", device, "--shrink", "65536", "--repeats", "1"])
    assert len(re.findall(r"(?m)\| \d+\.\d\d \|$", capsys.readouterr().out)) == 4
