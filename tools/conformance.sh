#!/bin/sh
# Runs the conformance cases. Each area must pass 95%, and each case that fails must be named, with
# the reason, in docs/compatibility.md.
# Usage: conformance.sh SHARED_FOLDER [OPTIONS OF ITS RUNNER]
set -eu

run=$1/conformance/run
shift
if [ ! -x "$run" ]; then
    echo "The conformance cases were left out: there is no $run."
    exit 0
fi

status=0
report=$("$run" "$@" --failing --min 95 real- beyond- suite-android suite-cpu suite-events suite-gpu \
    suite-heap suite-sched suite-spans suite-sql suite-system) || status=1
echo "$report" | grep ' of '
excused=0
for name in $(echo "$report" | sed -n 's|^FAIL [^/]*/||p'); do
    if grep -qF "\`$name\`" docs/compatibility.md; then
        excused=$((excused + 1))
    else
        echo "FAIL $name"
        status=1
    fi
done
echo "$excused cases differ for the reasons in docs/compatibility.md."
exit $status
