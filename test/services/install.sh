#!/usr/bin/env bash
# Installs the servers that the tests run against, from conda-forge, Debian and npm, without Docker.
set -euo pipefail

here="$(cd "$(dirname "$0")" && pwd)"
# Outside the checkout, because Postgres drops root's rights and still has to read its own files.
tools="${WORMHOLE_TEST_TOOLS:-/tmp/wormhole-test-tools}"
mkdir -p "$tools"

need() {
  command -v "$1" >/dev/null || { echo "The service tests need $1 on the PATH. $2" >&2; exit 2; }
}

# Usage: conda_install FOLDER PACKAGE...
conda_install() {
  local folder="$tools/$1"
  shift
  [ -f "$folder/.installed" ] && return
  need micromamba "See https://mamba.readthedocs.io."
  echo "Installing $*"
  rm -rf "$folder"
  micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@"
  touch "$folder/.installed"
}

# Usage: debian_install PROGRAM PACKAGE...
debian_install() {
  command -v "$1" >/dev/null && return
  need apt-get "Or install $1 yourself."
  echo "Installing ${*:2}"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${@:2}" >/dev/null
}

[ -x "$(pg_config --bindir 2>/dev/null)/postgres" ] || conda_install postgres postgresql
conda_install minio minio-server
conda_install rdkafka librdkafka
conda_install mysql mysql-server
conda_install mongo mongodb
conda_install redis redis-server
conda_install opensearch opensearch
debian_install chromium chromium fonts-dejavu-core
debian_install mariadbd mariadb-server
debian_install clickhouse-server clickhouse-server
# H2 runs the SQL of Oracle's double, on the JDK that comes with OpenSearch.
[ -f /usr/share/java/h2.jar ] || debian_install h2 libh2-java
# The version of Lambda's runtime, on which the tests run the bundles.
conda_install node24 nodejs=24
conda_install moto python=3.12 moto flask flask-cors antlr4-python3-runtime jsonpath-ng docker-py joserfc \
  openapi-spec-validator pyparsing cfn-lint

# Current ClickHouse as a library. At 550 MB, it is kept out of package.json.
if [ ! -f "$tools/chdb/.installed" ]; then
  echo "Installing chdb"
  mkdir -p "$tools/chdb"
  npm install --prefix "$tools/chdb" --silent --no-audit --no-fund --ignore-scripts chdb@3.4.0
  touch "$tools/chdb/.installed"
fi

if [ ! "$tools/kafka-mock" -nt "$here/kafka-mock.c" ]; then
  need cc "Install a C compiler."
  cc "$here/kafka-mock.c" -o "$tools/kafka-mock" \
    -I"$tools/rdkafka/include" -L"$tools/rdkafka/lib" -Wl,-rpath,"$tools/rdkafka/lib" -lrdkafka
fi
