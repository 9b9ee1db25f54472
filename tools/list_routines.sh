#!/bin/sh
# Writes an initializer for each member of sqlite3_api_routines that the sources use.
# Usage: list_routines.sh SOURCES < THE MACROS OF sqlite3ext.h
set -eu

used=$(cat "$@" | sed 's|/\*.*||; /^ *\* /d' | grep -o 'sqlite3_[a-z0-9_]*' | sort -u)
sed -n 's/^#define \(sqlite3_[a-z0-9_]*\) sqlite3_api->\([a-z0-9_]*\)$/\1 \2/p' | sort |
    grep -wF "$used" | sed 's/\(.*\) \(.*\)/.\2 = \1,/'
