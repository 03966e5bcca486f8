#!/bin/sh
# Find the needs behind search queries, top down and bottom up. Writes to the current directory.
set -eu
python3 "$(dirname "$0")/make_queries.py" > queries.csv
kmeans-cli run -i queries.csv --text-column query -k 6 -o topics -ow -q > /dev/null
kmeans-cli clusterdump -i topics -of TABLE
kmeans-cli components -i queries.csv --text-column query --context visit --jaccard 0.6 \
    --stop-words english -o groups -ow -q
kmeans-cli clusterdump -i groups -of TABLE
printf '%s\n' 'easy sourdough bread' 'weather tomorrow' |
    kmeans-cli predict --model groups -i - --with-input -q
