"""Print 600 control charts of 60 readings: 100 of each of six shapes. testdata/ is its output.

The shapes are those of Alcock and Manolopoulos 1999, "Time-Series Similarity Queries Employing a
Feature-Based Approach".

    python examples/make_control_charts.py > testdata/control_charts.txt
"""

import math
import random

READINGS, CHARTS_PER_SHAPE = 60, 100
MEAN, NOISE = 30, 2


def pattern(shape, rng):
    """What the shape adds to the mean at each reading."""
    times = range(READINGS)
    sign = -1 if shape in ("falling", "step down") else 1
    if shape == "cyclic":
        amplitude, period = rng.uniform(10, 15), rng.uniform(10, 15)
        return [amplitude * math.sin(2 * math.pi * t / period) for t in times]
    if shape in ("rising", "falling"):
        slope = rng.uniform(0.2, 0.5)
        return [sign * slope * t for t in times]
    if shape in ("step up", "step down"):
        height, moment = rng.uniform(7.5, 20), rng.uniform(READINGS / 3, 2 * READINGS / 3)
        return [sign * height * (t >= moment) for t in times]
    return [0] * READINGS


if __name__ == "__main__":
    rng = random.Random(1999)
    for shape in ("normal", "cyclic", "rising", "falling", "step up", "step down"):
        for _ in range(CHARTS_PER_SHAPE):
            chart = (MEAN + NOISE * rng.uniform(-3, 3) + extra for extra in pattern(shape, rng))
            print(" ".join(f"{reading:.4f}" for reading in chart))
