#!/bin/sh
# Find a picture's four main colors, and segment another picture with them. Needs the plot extra.
# Writes to the current directory.
set -eu
python3 "$(dirname "$0")/make_picture.py" landscape.png 240 160
python3 "$(dirname "$0")/make_picture.py" portrait.png 150 200
kmeans-cli run -i landscape.png --as pixels -k 4 -o palette -ow -q > /dev/null
kmeans-cli clusterdump -i palette -of TABLE
kmeans-cli predict --model palette -i portrait.png -o segments.png
kmeans-cli predict --model palette -i portrait.png -o segments.csv -q
