"""Score each preset of the default rule on the scoreboard's whole files, one run a side.

python presets.py
"""

from functools import partial

from evaluation.accuracy import score
from evaluation.common import four_figures, narrowed, unpacked, verdicts


def main() -> None:
    with unpacked() as root:
        cases = narrowed(list(score.whole_file_cases(root)))
        for preset in "strict", "default", "permissive":
            counts = score.tally(cases, partial(verdicts, preset=preset))
            print(four_figures(preset, counts["unchanged"], counts["changed"]))


if __name__ == "__main__":
    main()
