#!/usr/bin/env bash
# The runs of which CI has only a sample.
set -euo pipefail

WORMHOLE_HISTORIES=500 npm run test:services
npm run test:slow
npm run test:bench
npm run test:emulator
npm run test:cdc -- --histories 10
