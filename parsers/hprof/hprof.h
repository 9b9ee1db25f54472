/* The .hprof heap dumps of the JVM and of Android. An object may come before its class and before
 * the objects that it points to, so reading takes two passes: hprof_records.c streams the file and
 * keeps what is still needed of each object, and hprof_objects.c turns that into rows. */
#ifndef PARSERS_HPROF_HPROF_H
#define PARSERS_HPROF_HPROF_H

#include "parsers/load/stats.h"
#include "parsers/trackers/heap_dump.h"

enum hprof_type {
    HPROF_OBJECT = 2,
    HPROF_BOOLEAN = 4,
    HPROF_CHAR,
    HPROF_FLOAT,
    HPROF_DOUBLE,
    HPROF_BYTE,
    HPROF_SHORT,
    HPROF_INT,
    HPROF_LONG,
    HPROF_TYPE_END
};

struct hprof_type_facts {
    const char *name;
    char letter; /* in the JVM's name for an array of them */
    uint8_t size;
};

/* By enum hprof_type. Only the primitive types are filled in. */
extern const struct hprof_type_facts hprof_types[HPROF_TYPE_END];

struct hprof_field {
    uint64_t name_id;
    string_id name; /* with its class's in front; set in the second pass */
    uint8_t type;
};

struct hprof_class {
    uint64_t name_id, loader_id;
    row_id superclass; /* a place in `classes`, or NO_ROW */
    uint32_t instance_size;
    size_t first_field, field_count; /* its own instance fields, in `fields` */
    string_id name;                  /* set in the second pass */
};

enum hprof_shape {
    HPROF_CLASS_OBJECT,
    HPROF_INSTANCE,
    HPROF_OBJECT_ARRAY,
    HPROF_PRIMITIVE_ARRAY
};

struct hprof_object {
    size_t body;   /* where its static fields, fields or elements are in `bodies`; or NOT_FOUND */
    uint32_t size; /* of those */
    row_id class;  /* a place in `classes`; for a class object, the class that it stands for */
    uint8_t shape;
    uint8_t element_type;
};

struct hprof_root {
    uint64_t id;
    const char *kind;
};

struct hprof {
    struct heap_dump dump;
    size_t id_size;
    struct string_pool names; /* most of a file's strings never reach a table */
    struct map name_ids;      /* from the file's id to one in `names` */
    VEC(struct hprof_class) classes;
    struct map class_places;
    VEC(struct hprof_field) fields;
    row_id first_object;              /* the row of objects[0] */
    VEC(struct hprof_object) objects; /* in the order of their rows */
    struct buffer bodies;
    VEC(struct hprof_root) roots;
};

static inline uint64_t hprof_number(const char *at, size_t size) {
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (uint8_t)at[i];
    return number;
}

/* The size of a value; 0 for a type that does not exist. */
static inline size_t hprof_value_size(const struct hprof *hprof, uint64_t type) {
    if (type == HPROF_OBJECT)
        return hprof->id_size;
    return type < HPROF_TYPE_END ? hprof_types[type].size : 0;
}

/* Absent if the file has no such string. */
static inline struct bytes hprof_name(const struct hprof *hprof, uint64_t id) {
    return string_pool_get(&hprof->names, (string_id)map_get(&hprof->name_ids, id, NULL_STRING));
}

/* The second pass. */
void hprof_write_objects(struct hprof *hprof);

#endif
