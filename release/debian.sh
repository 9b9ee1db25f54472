#!/bin/sh
# apt-get in the current folder, on Debian 12's packages from this machine's mirror, with lists of its
# own. Nothing of the machine's is changed. Usage: debian.sh ARGUMENTS OF apt-get
set -eu

state=$(cd "$(dirname "$0")/.." && pwd)/build/release-tools/apt
apt() {
    apt-get -qq -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists="$state/lists" -o Dir::State::Status="$state/status" -o Dir::Cache="$state" \
        -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o Debug::NoLocking=1 \
        -o APT::Sandbox::User=root -o Acquire::Retries=3 -o Acquire::Languages=none \
        -o APT::Architectures::=amd64 -o APT::Architectures::=arm64 "$@"
}

if [ ! -e "$state/updated" ]; then
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 '/debian/$')
    key=signed-by=/usr/share/keyrings/debian-archive-keyring.gpg
    mkdir -p "$state/lists/partial" "$state/archives/partial"
    printf "%s [$key] $mirror bookworm main\n" deb deb-src > "$state/sources.list"
    touch "$state/status"
    apt update
    touch "$state/updated"
fi
apt "$@"
