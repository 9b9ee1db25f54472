#!/bin/sh
# Writes, as C, the lists that base/registry.h describes.
# Usage: list_registries.sh "HEADERS" "OBJECTS"
set -eu
export LC_ALL=C

symbols=$("${NM:-nm}" -g $2)
{
    sed -n 's/^REGISTRY_DECLARE(\([a-z_]*\), \(.*\));.*/list \1 \2/p' $1
    echo "$symbols" | sed -n '/ _*registered__/{s/.*registered__/item /;s/__/ /;p;}' | sort
} | awk '
    BEGIN { print "#include <stddef.h>" }
    $1 == "list" { lists[++count] = $2; type[$2] = $3 " " $4; print type[$2] ";" }
    $1 == "item" {
        print "extern const " type[$2] " " $3 ";"
        print "const size_t " $3 "_position = " size[$2]++ ";"
        items[$2] = items[$2] "&" $3 ",\n"
    }
    END {
        for (i = 1; i <= count; i++) {
            name = lists[i]
            print "const " type[name] " *const " name "_first[] = {\n" items[name] "NULL};"
            print "const size_t " name "_count = " size[name] + 0 ";"
        }
    }'
