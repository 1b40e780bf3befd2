#!/usr/bin/env bash
# Installs the servers that take too long to start for every change.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/tools.sh"

"$services/install.sh"
install_elasticsearch
# HBase comes with it.
maven_install phoenix
