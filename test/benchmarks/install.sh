#!/usr/bin/env bash
# Installs what the benchmark needs besides the test servers: Spark, Flink, and the Java programs in peers/.
set -euo pipefail

here="$(cd "$(dirname "$0")" && pwd)"
source "$here/../services/install.sh"
"$here/../cdc/install.sh"

conda_install spark python=3.12 pyspark=4.1.2 openjdk=17
[ -f /usr/share/java/postgresql.jar ] || debian_install postgresql.jar libpostgresql-jdbc-java
maven_install flink

classes="$tools/peers/classes"
rm -rf "$tools/peers"
mkdir -p "$classes/META-INF/services" "$tools/peers/lib"
javac -proc:none -d "$classes" -cp "$tools/kafka/lib/*:$tools/flink/lib/*" "$here"/peers/*.java
echo JdbcUpsert >"$classes/META-INF/services/org.apache.kafka.connect.sink.SinkConnector"
jar --create --file "$tools/peers/lib/peers.jar" -C "$classes" .
