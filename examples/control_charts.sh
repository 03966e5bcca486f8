#!/bin/sh
# Cluster control charts from canopies, and plot each center's curve. Writes to the current directory.
set -eu
python3 "$(dirname "$0")/make_control_charts.py" > charts.txt
kmeans-cli run -i charts.txt -o charts -t1 90 -t2 70 -dm euclidean -ow -q
kmeans-cli clusterdump -i charts -of TABLE
kmeans-cli report -i charts -o charts.png --plot curves
