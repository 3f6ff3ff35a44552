#!/usr/bin/env bash
# Spark's discovery script for NVIDIA GPUs. Copy it to each machine, at the path that the profile names.
set -euo pipefail

indices=$(nvidia-smi --query-gpu=index --format=csv,noheader)
addresses=$(sed 's/.*/"&"/' <<<"$indices" | paste -s -d , -)
echo "{\"name\": \"gpu\", \"addresses\": [$addresses]}"
