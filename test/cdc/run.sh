#!/usr/bin/env bash
# Runs the rig's histories, one after the other.
set -euo pipefail

while [ $# -gt 0 ]; do
  case "$1 ${2:-}" in
    "--histories "[1-9]*) export WORMHOLE_CDC_HISTORIES="$2" ;;
    "--seed "[0-9]*) export WORMHOLE_CDC_SEED="$2" ;;
    "--encoding avro") export WORMHOLE_CDC_ENCODING="$2" ;;
    "--episodes short") export WORMHOLE_CDC_SHORT=1 ;;
    *) echo "Usage: npm run test:cdc -- [--histories COUNT] [--seed FIRST] [--encoding avro] [--episodes short]" >&2; exit 2 ;;
  esac
  shift 2
done
exec npx vitest run --project cdc --maxWorkers 1 --disableConsoleIntercept
