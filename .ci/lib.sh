# shellcheck shell=bash
# What every stage may rely on: a folder for tools, ways to install them, and the public test data.
set -euo pipefail

export CI_TOOLS="${CI_TOOLS:-$PWD/target/ci}"
mkdir -p "$CI_TOOLS"
[ -d "$CI_TOOLS/venv" ] || python3 -m venv "$CI_TOOLS/venv"
# Setting PATH also makes bash forget the python3 that it has just run.
export PATH="$CI_TOOLS/venv/bin:$PATH"

apt_install() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    local sudo=()
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
}

pip_install() {
    pip install --quiet --disable-pip-version-check "$@"
}

# conda_install NAME PACKAGE...
conda_install() {
    local prefix="$CI_TOOLS/$1"
    shift
    [ -d "$prefix/bin" ] || micromamba create --quiet --yes --prefix "$prefix" -c conda-forge "$@"
    export PATH="$PATH:$prefix/bin"
}

# Prints the folder that holds the data set NAME, unpacked.
data_set() {
    local folder="$CI_TOOLS/data/$1"
    if [ ! -d "$folder" ]; then
        mkdir -p "$folder"
        tar -xf "${CI_DATA:-../shared/data}/$1.tar.xz" -C "$folder"
    fi
    echo "$folder"
}

SKILLBELT_TEST_SKILLS="${SKILLBELT_TEST_SKILLS:-$(data_set skills)}"
SKILLBELT_TEST_ROUTING="${SKILLBELT_TEST_ROUTING:-$(data_set routing)}"
SKILLBELT_TEST_CATALOGS="${SKILLBELT_TEST_CATALOGS:-$(data_set catalogs)}"
export SKILLBELT_TEST_SKILLS SKILLBELT_TEST_ROUTING SKILLBELT_TEST_CATALOGS
