#!/bin/sh
# Runs the conformance cases. Each case that fails must be named, with the reason, in
# docs/compatibility.md.
# Usage: conformance.sh SHARED_FOLDER [OPTIONS OF ITS RUNNER]
set -eu

run=$1/conformance/run
shift
report=$(sh tools/shared.sh "$run" "$@" --failing --min 0 reports real- beyond- suite-android \
    suite-cpu suite-events suite-gpu suite-heap suite-later suite-sched suite-spans suite-sql suite-system)
echo "$report" | grep -v '^FAIL \|^conformance:'
status=0
excused=0
for name in $(echo "$report" | sed -n 's|^FAIL [^/]*/||p'); do
    if grep -qF "\`$name\`" docs/compatibility.md; then
        excused=$((excused + 1))
    else
        echo "FAIL $name"
        status=1
    fi
done
[ $excused = 0 ] || echo "$excused cases differ for the reasons in docs/compatibility.md."
exit $status
