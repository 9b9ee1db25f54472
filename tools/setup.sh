#!/bin/sh
# Installs the Debian packages that a job needs and the machine lacks, or prints the command that
# does. Usage: setup.sh demo|test|dist|ci
set -eu

packages="gcc libc6-dev make sqlite3 libsqlite3-dev protobuf-c-compiler libprotobuf-c-dev
    libzstd-dev zlib1g-dev libpcre2-dev libxxhash-dev libdw-dev libelf-dev libiberty-dev
    libedit-dev libarchive-dev binutils python3"
if [ "$1" != demo ]; then
    packages="$packages libcmocka-dev python3-pytest protobuf-compiler zstd libarchive13 libdw1"
fi
if [ "$1" = dist ] || [ "$1" = ci ]; then
    packages="$packages dpkg-dev tcl llvm qemu-user wine64 python3-build python3-pip python3-venv
        python3-setuptools python3-wheel python3-setuptools-whl python3-wheel-whl"
fi
if [ "$1" = ci ]; then
    packages="$packages clang clang-format clang-tidy libclang-rt-dev flake8 mypy git
        python3-pandas python3-protobuf
        ccache g++ lld linux-perf strace ninja-build default-jdk-headless node-typescript chromium time"
fi

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing was installed. It takes the equivalents of:" $packages
    exit 0
fi

missing=
for package in $packages; do
    case $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) in
    installed*) ;;
    *) missing="$missing $package" ;;
    esac
done
[ -n "$missing" ] || exit 0

install="apt-get update -qq && apt-get install -y -qq --no-install-recommends$missing"
if [ "$(id -u)" = 0 ]; then
    DEBIAN_FRONTEND=noninteractive sh -c "$install"
elif sudo -n true 2>/dev/null; then
    sudo DEBIAN_FRONTEND=noninteractive sh -c "$install"
else
    printf 'Some packages are missing. Run this, then try again:\n\n    sudo sh -c "%s"\n' "$install"
    exit 1
fi
