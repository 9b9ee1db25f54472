#!/bin/sh
# Stands in for sqlite3 in the conformance runner: each trace that the script on stdin loads is saved,
# and replaced by its snapshot. SQLITE3 names the real shell.
set -eu

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
file="'$folder/trace.snapshot'"
sed "s|^SELECT perfetto_load([^,]*);\$|& SELECT perfetto_save($file); SELECT perfetto_load($file);|" |
    "${SQLITE3:-sqlite3}" "$@"
