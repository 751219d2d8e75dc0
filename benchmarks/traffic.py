"""How many even-split tests the SRM check flags. Each file has test_id and impressions."""

import csv
from collections import defaultdict
from typing import TextIO

import click
import numpy as np

from murphy.stats.sample_ratio import compute_srm_scores, find_mismatched_arm


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.File())
def main(files: list[TextIO]) -> None:
    for file in files:
        tests = defaultdict(list)
        for row in csv.DictReader(file):
            tests[row["test_id"]].append(float(row["impressions"]))
        flagged = sum(
            find_mismatched_arm(
                compute_srm_scores(np.array(counts), np.full(len(counts), 1 / len(counts)))
            )
            is not None
            for counts in tests.values()
        )
        click.echo(f"{file.name}: {flagged} of {len(tests)} flagged")


if __name__ == "__main__":
    main()
