#!/usr/bin/env bash
# Installs the servers that the tests run against, from conda-forge, Debian, Maven Central and npm, without Docker.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/tools.sh"

install_postgres
conda_install minio minio-server
maven_install kafka
maven_install cassandra
install_registry
conda_install mysql mysql-server
conda_install mongo mongodb
conda_install redis redis-server
conda_install opensearch opensearch
debian_install chromium chromium fonts-dejavu-core
debian_install /usr/sbin/pgbouncer pgbouncer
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
