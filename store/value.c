#include "store/value.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Converting the integer to a double would round it above 2^53. */
static int compare_int_to_real(int64_t integer, double real) {
    if (real >= 0x1p63)
        return -1;
    if (real < -0x1p63)
        return 1;
    int64_t whole = (int64_t)real;
    return integer != whole ? ORDER(integer, whole) : ORDER((double)whole, real);
}

int value_compare(struct value a, struct value b) {
    if (a.type == VALUE_INT && b.type == VALUE_REAL)
        return compare_int_to_real(a.integer, b.real);
    if (a.type == VALUE_REAL && b.type == VALUE_INT)
        return -compare_int_to_real(b.integer, a.real);
    if (a.type != b.type)
        return ORDER(a.type, b.type);
    switch (a.type) {
    case VALUE_NULL:
        return 0;
    case VALUE_INT:
        return ORDER(a.integer, b.integer);
    case VALUE_REAL:
        return ORDER(a.real, b.real);
    default:
        return bytes_compare(a.bytes, b.bytes);
    }
}
