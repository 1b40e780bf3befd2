# How the test servers are installed, without Docker. The install scripts source this file.

services="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"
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

# Usage: maven_install FOLDER, where test/services/FOLDER has a pom.xml.
maven_install() {
  local pom="$services/$1/pom.xml" folder="$tools/$1"
  cmp -s "$pom" "$folder/pom.xml" && return
  debian_install mvn maven
  echo "Installing $1"
  rm -rf "$folder"
  mkdir -p "$folder"
  cp "$pom" "$folder/wanted.xml"
  mvn --quiet --batch-mode --file "$folder/wanted.xml" dependency:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$folder/lib"
  mv "$folder/wanted.xml" "$folder/pom.xml"
}

install_postgres() {
  [ -x "$(pg_config --bindir 2>/dev/null)/postgres" ] || conda_install postgres postgresql
}

install_registry() {
  maven_install registry
  [ -d "$tools/registry/server" ] && return
  mkdir -p "$tools/registry/unpacking"
  tar --extract --file "$tools"/registry/lib/*.tar.gz --directory "$tools/registry/unpacking"
  mv "$tools/registry/unpacking" "$tools/registry/server"
}

install_elasticsearch() {
  maven_install elasticsearch
  [ -d "$tools/elasticsearch/server" ] && return
  debian_install unzip unzip
  unzip -q -o "$tools"/elasticsearch/lib/*.zip -d "$tools/elasticsearch/unpacking"
  mv "$tools"/elasticsearch/unpacking/elasticsearch-* "$tools/elasticsearch/server"
}
