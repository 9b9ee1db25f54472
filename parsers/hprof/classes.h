/* The classes of one dump in an .hprof file, in the second pass. */
#ifndef PARSERS_HPROF_CLASSES_H
#define PARSERS_HPROF_CLASSES_H

#include "parsers/hprof/hprof.h"

/* Names the classes and their fields, gives primitive arrays their classes, and adds a row of
 * heap_graph_class for each class in order. False if it could not. */
MUST_CHECK bool hprof_write_classes(struct hprof *hprof);

/* Adds the row for the class of the object that holds the statics of `class`. */
row_id hprof_add_statics_class(struct hprof *hprof, const struct hprof_class *class);

/* A class's name as Java source has it. */
string_id hprof_source_name(struct hprof *hprof, struct bytes name);

/* "<class>.<field>". */
string_id hprof_qualified_name(struct hprof *hprof, const struct hprof_class *class,
                               uint64_t name_id);

/* The last class with that name that the boot loader defined, or NULL. */
const struct hprof_class *hprof_boot_class(const struct hprof *hprof, const char *name);

/* The bits of one of its static fields; NULL_INT if there is no such field, or `class` is NULL. */
int64_t hprof_static_value(const struct hprof *hprof, const struct hprof_class *class,
                           const char *field);

#endif
