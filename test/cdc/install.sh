#!/usr/bin/env bash
# Installs what the change-data-capture rig runs: two databases, Kafka with Connect, and Debezium.
set -euo pipefail
source "$(dirname "$0")/../services/tools.sh"

install_postgres
conda_install mysql mysql-server
debian_install openssl openssl
maven_install kafka
maven_install debezium
maven_install avro-converter
install_registry
