"""Draw a grainy landscape: python make_picture.py FILE.png WIDTH HEIGHT."""

import math
import random
import struct
import sys
import zlib
from pathlib import Path

SKY, SUN, HILL, LAKE = (135, 190, 235), (250, 210, 70), (70, 140, 60), (30, 70, 140)


def color_at(x, y, aspect):
    """x and y run from 0 to 1."""
    if math.hypot((x - 0.4) / 0.25, (y - 0.83) / 0.09) < 1:
        return LAKE
    if y > 0.55 + 0.08 * math.sin(7 * x):
        return HILL
    return SUN if math.hypot((x - 0.75) * aspect, y - 0.22) < 0.12 else SKY


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


path, width, height = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
random.seed(width)
lines = bytearray()
for y in range(height):
    lines.append(0)  # PNG's "no filter"
    for x in range(width):
        color = color_at(x / width, y / height, width / height)
        lines.extend(min(255, max(0, round(random.gauss(level, 8)))) for level in color)
header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
picture = header + chunk(b"IDAT", zlib.compress(lines)) + chunk(b"IEND", b"")
path.write_bytes(b"\x89PNG\r\n\x1a\n" + picture)
