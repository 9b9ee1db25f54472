#include "functions/heap/library_classes.h"

#include "store/schema/heap_rows.h"

bool heap_is_library_class(struct bytes name) {
    static const char *const prefixes[] = {"j$.",
                                           "kotlinx.atomicfu.",
                                           "kotlinx.coroutines.",
                                           "boolean[",
                                           "byte[",
                                           "char[",
                                           "double[",
                                           "float[",
                                           "int[",
                                           "long[",
                                           "short[",
                                           "(",
                                           "system / "};
    static const char *const javascript[] = {"Array",  "ArrayBuffer", "Function", "Map",
                                             "Object", "Promise",     "Set",      "WeakMap"};
    if (bytes_starts_with(name, "java."))
        return !heap_split_type_name(name).statics;
    if (bytes_take_prefix(&name, "android.util."))
        return bytes_contains(name, "Array");
    for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++)
        if (bytes_starts_with(name, prefixes[i]))
            return true;
    for (size_t i = 0; i < ARRAY_COUNT(javascript); i++)
        if (bytes_is(name, javascript[i]))
            return true;
    return false;
}
