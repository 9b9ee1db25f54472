#!/bin/sh
# Unpacks the sources of the libraries that a release links in, with Debian's fixes, and gathers
# their headers in include/. Usage: sources.sh FOLDER
set -eu

release=$(cd "$(dirname "$0")" && pwd)
rm -rf "$1" && mkdir -p "$1/packages" && cd "$1"
libraries="bzip2 libarchive libiberty libzstd pcre2 protobuf-c sqlite3 xxhash xz-utils zlib"
(cd packages && sh "$release/debian.sh" source --download-only $libraries >/dev/null &&
    sh "$release/debian.sh" download libdw-dev:amd64 libelf-dev:amd64 libedit-dev:amd64 \
        libcmocka-dev:amd64)
for library in $libraries; do
    dpkg-source -q --no-check -x packages/"$library"_*.dsc "$library" >/dev/null 2>&1
done
for package in packages/*.deb; do
    dpkg-deb -x "$package" packages/headers
done

mkdir sqlite3/whole
make -s -C sqlite3/whole -f ../Makefile.linux-gcc TOP=.. sqlite3.c shell.c >/dev/null 2>&1
cp pcre2/src/config.h.generic pcre2/src/config.h
cp pcre2/src/pcre2.h.generic pcre2/src/pcre2.h
cp pcre2/src/pcre2_chartables.c.dist pcre2/src/pcre2_chartables.c

mkdir -p include/libiberty include/protobuf-c
cp -r bzip2/bzlib.h libarchive/libarchive/archive.h libarchive/libarchive/archive_entry.h \
    libzstd/lib/zstd.h libzstd/lib/zstd_errors.h pcre2/src/pcre2.h sqlite3/whole/sqlite3.h \
    sqlite3/whole/sqlite3ext.h xxhash/xxhash.h xz-utils/src/liblzma/api/lzma* zlib/zlib.h \
    zlib/zconf.h include
cp libiberty/include/ansidecl.h libiberty/include/demangle.h libiberty/include/libiberty.h \
    include/libiberty
cp protobuf-c/protobuf-c/protobuf-c.h include/protobuf-c
# These libraries are the system's own: they are opened at run time, or only tests use them.
for header in dwarf.h elfutils gelf.h libelf.h histedit.h cmocka.h; do
    cp -r "packages/headers/usr/include/$header" include
done
rm -r packages/headers
touch include
