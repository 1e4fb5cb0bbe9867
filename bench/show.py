"""Prints the tables of a run that `python -m bench --json` saved, and draws its chart.

It needs neither opgraft nor any of the peers.
"""

import argparse
from pathlib import Path

from bench import tables
from bench.run import Run


def show(run, chart_path, goals=False):
    print(tables.markdown(run, goals), flush=True)
    if chart_path:
        from bench import chart  # Only this needs matplotlib.

        chart.draw(run, chart_path)


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.show", description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("--chart", type=Path, help="an .svg or .png file")
    parser.add_argument("--goals", action="store_true", help="adds the goals, and which are met")
    arguments = parser.parse_args()
    show(Run.load(arguments.json), arguments.chart, arguments.goals)


if __name__ == "__main__":
    main()
