#!/bin/sh
# Sets up what runs a target's programs on this x86-64 Linux: in FOLDER, `run PROGRAM ARGUMENTS...`,
# and with it `sqlite3`, `perfetto-sql` and, where there is one, `python`.
# Usage: host.sh TARGET FOLDER
set -eu

release=$(cd "$(dirname "$0")" && pwd)
built=$release/../build/$1
rm -rf "$2" && mkdir -p "$2" && cd "$2"
root=$PWD/root

# Usage: unpack ARCHITECTURE PACKAGES...
unpack() {
    architecture=$1
    shift
    mkdir -p packages/partial
    sh "$release/debian.sh" -o APT::Architecture="$architecture" -o Dir::Cache::Archives="$PWD/packages" \
        install -y --download-only --no-install-recommends "$@"
    for package in packages/*.deb; do
        dpkg-deb -x "$package" "$root"
    done
}

script() {
    printf '#!/bin/sh\n%s "$@"\n' "$2" > "$1"
    chmod +x "$1"
}

shell=$built/sqlite3
command=$built/perfetto-sql
python=
case $1 in
linux-x86_64)
    micromamba create -y -q -p "$root" -c conda-forge sysroot_linux-64=2.28
    libraries=$root/x86_64-conda-linux-gnu/sysroot/lib64
    script run "GCONV_PATH='$libraries/../usr/lib64/gconv' exec '$libraries/ld-linux-x86-64.so.2' --library-path '$libraries'"
    ;;
linux-aarch64)
    unpack arm64 sqlite3 libdw1 libedit2 libcmocka0 python3.11-minimal libpython3.11-stdlib
    script run "GCONV_PATH=/usr/lib/aarch64-linux-gnu/gconv exec qemu-aarch64 -cpu neoverse-n1 -L '$root'"
    shell=$root/usr/bin/sqlite3
    python=$root/usr/bin/python3.11
    ;;
musl-x86_64)
    unpack amd64 musl
    script run "exec '$root/lib/x86_64-linux-musl/libc.so'"
    ;;
musl-aarch64)
    unpack arm64 musl
    script run "exec qemu-aarch64 -cpu neoverse-n1 '$root/lib/aarch64-linux-musl/libc.so'"
    ;;
windows-x86_64)
    micromamba create -y -q -p "$root" --platform win-64 -c conda-forge --no-pyc sqlite python=3.12
    wine="WINEPREFIX='$PWD/wine' WINEDEBUG=-all WINEPATH='$root/Library/bin' LC_ALL=C.UTF-8"
    script wineserver "$wine exec /usr/lib/wine/wineserver"
    # Once in some thousand starts, a heap that is placed at random takes an address that Wine needs.
    script run "$wine exec setarch -R /usr/lib/wine/wine64"
    ./run wineboot --init >/dev/null 2>&1
    ./wineserver --wait
    shell=$root/Library/bin/sqlite3.exe
    command=$command.exe
    python=$root/python.exe
    ;;
esac
script sqlite3 "exec '$PWD/run' '$shell'"
script perfetto-sql "exec '$PWD/run' '$command'"
[ -z "$python" ] || script python "exec '$PWD/run' '$python'"
touch ready
