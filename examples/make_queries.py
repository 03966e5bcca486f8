"""Print an invented search log as CSV: each visitor rewords one need a few times."""

import csv
import random
import sys

NEEDS = [
    ("cheap flights lisbon", "direct weekend return airline"),
    ("sourdough bread recipe", "easy starter rye overnight"),
    ("fix bike puncture", "tubeless patch kit roadside"),
    ("learn guitar chords", "beginner barre acoustic chart"),
    ("tomato leaves yellow", "curling seedlings greenhouse spots"),
    ("mortgage rate calculator", "fixed monthly repayment compare"),
]

random.seed(1)
writer = csv.writer(sys.stdout, lineterminator="\n")
writer.writerow(["visit", "query"])
for visit in range(1, 201):
    core, extras = (words.split() for words in random.choice(NEEDS))
    for _ in range(random.randint(1, 4)):
        words = random.sample(core, random.randint(2, 3))
        words.sort(key=core.index)
        words += random.sample(extras, random.randint(0, 2))
        writer.writerow(
            [f"v{visit}", random.choice(["", "", "how to ", "best "]) + " ".join(words)]
        )
