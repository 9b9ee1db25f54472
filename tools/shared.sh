#!/bin/sh
# Runs a program of the shared folder, which is no part of this repository, or says that it cannot.
# Usage: shared.sh PROGRAM [ARGUMENTS]
if [ -x "$1" ]; then
    # `make -j` gives most jobs a closed pipe for input, which `perf report` reads in place of perf.data.
    exec "$@" < /dev/null
fi
echo "SKIPPED: there is no $1."
