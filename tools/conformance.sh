#!/bin/sh
# Holds each conformance area to the share of its cases that it must pass.
# Usage: conformance.sh SHARED_FOLDER [OPTIONS OF ITS RUNNER]
set -eu

run=$1/conformance/run
shift
if [ ! -x "$run" ]; then
    echo "The conformance cases were left out: there is no $run."
    exit 0
fi
"$run" "$@" --failing --min 90 real- beyond- suite-spans suite-sched suite-gpu suite-android suite-heap suite-cpu
"$run" "$@" --failing --min 95 suite-sql suite-events suite-system
