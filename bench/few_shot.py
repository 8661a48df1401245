"""Macro-F1 of `misinfo-train fewshot` over several seeds, through the real commands.

Usage: python -m bench.few_shot DATA [--shots N] [--seeds N] [any option of fewshot]

DATA needs a split column: the shots come from its train rows, and the figures from its test rows.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TRAIN = Path(sys.executable).with_name("misinfo-train")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--seeds", type=int, default=5)
    options, passed_on = parser.parse_known_args()
    figures = []
    for seed in range(options.seeds):
        with tempfile.TemporaryDirectory() as folder:
            command = [TRAIN, "fewshot", options.data, f"--seed={seed}", f"--out={folder}/model"]
            printed = subprocess.check_output([*command, *passed_on], text=True)
        figures.append(float(re.search(r"macro-F1 +([\d.]+)", printed)[1]))
        print(f"seed {seed}: {figures[-1]}", flush=True)
    print(f"mean {statistics.mean(figures):.1f}, from {min(figures)} to {max(figures)}")


if __name__ == "__main__":
    main()
