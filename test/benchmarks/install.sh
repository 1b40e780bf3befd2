#!/usr/bin/env bash
# Installs what the benchmark needs besides the test servers: Spark, its Java and its Postgres driver.
set -euo pipefail

source "$(dirname "$0")/../services/install.sh"

conda_install spark python=3.12 pyspark=4.1.2 openjdk=17
[ -f /usr/share/java/postgresql.jar ] || debian_install postgresql.jar libpostgresql-jdbc-java
