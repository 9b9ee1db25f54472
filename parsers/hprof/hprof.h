/* The .hprof heap dumps of the JVM and of Android. An object may come before its class and before
 * the objects that it points to, so each dump takes two passes: records.c streams the file and
 * keeps what is still needed of each object, and objects.c turns that into rows. */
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
    uint64_t id, loader_id, signers_id, domain_id;
    row_id superclass; /* a place in `classes`, or NO_ROW */
    uint32_t instance_size;
    size_t first_field, field_count; /* its own instance fields, in `fields` */
    /* Set in the second pass. */
    string_id name;
    row_id held_object; /* its class object, if that is no root and may keep others alive */
};

enum hprof_shape {
    HPROF_CLASS_OBJECT,
    HPROF_INSTANCE,
    HPROF_OBJECT_ARRAY,
    HPROF_PRIMITIVE_ARRAY
};

#define HPROF_NO_BODY (((uint64_t)1 << 48) - 1)

struct hprof_object {
    uint64_t id;
    uint64_t body : 48; /* where its static fields, fields or elements are in `bodies` */
    uint64_t shape : 8, element_type : 8;
    uint32_t size; /* of the body, even if it was not kept */
    row_id class;  /* a place in `classes`; for a class object, the class that it stands for */
};

struct hprof_root {
    uint64_t id;
    const char *kind;
};

/* A thread that was running. */
struct hprof_thread {
    uint64_t object_id;
    uint32_t serial, stack_serial;
};

struct hprof_frame {
    uint64_t method_id, file_id;
    uint32_t class_serial;
    int32_t line; /* not positive if there is none */
};

/* What the records outside the dumps say. It holds for all dumps that follow. */
struct hprof_file {
    struct string_pool names; /* most of a file's strings never reach a table */
    struct map name_ids;      /* from the file's id to one in `names` */
    struct map class_names;   /* from a class's id to that of its name */
    struct map serial_names;  /* likewise from its serial number */
    VEC(struct hprof_frame) frames;
    struct map frame_places;    /* by id */
    VEC(uint64_t) stacks;       /* each a count, and then frame ids from the innermost */
    struct map stack_positions; /* by serial number */
};

/* One dump of a file. */
struct hprof {
    struct heap_dump dump;
    struct hprof_file *file;
    size_t id_size;
    VEC(struct hprof_class) classes;
    struct map class_places;
    VEC(struct hprof_field) fields;
    row_id first_object;              /* the row of objects[0] */
    VEC(struct hprof_object) objects; /* in the order of their rows */
    struct buffer bodies;
    VEC(struct hprof_root) roots;
    VEC(struct hprof_thread) threads;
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

static inline uint64_t hprof_take_number(struct bytes *rest, size_t size) {
    uint64_t number = hprof_number(rest->data, min_size(size, rest->size));
    *rest = bytes_after(*rest, size);
    return number;
}

/* Absent if the file has no such string. */
static inline struct bytes hprof_name(const struct hprof *hprof, uint64_t id) {
    const struct hprof_file *file = hprof->file;
    return string_pool_get(&file->names, (string_id)map_get(&file->name_ids, id, NULL_STRING));
}

static inline struct bytes hprof_body(const struct hprof *hprof,
                                      const struct hprof_object *object) {
    if (object->body == HPROF_NO_BODY)
        return NO_BYTES;
    return bytes_first(bytes_after(buffer_bytes(&hprof->bodies), object->body), object->size);
}

static inline const struct hprof_class *hprof_superclass(const struct hprof *hprof,
                                                         const struct hprof_class *class) {
    return class->superclass == NO_ROW ? NULL : &hprof->classes.items[class->superclass];
}

struct hprof_static {
    uint64_t name_id, value;
    uint8_t type;
};

/* Takes the next static field from the body of a class object. */
static inline struct hprof_static hprof_take_static(const struct hprof *hprof, struct bytes *rest) {
    struct hprof_static field = {.name_id = hprof_take_number(rest, hprof->id_size)};
    field.type = (uint8_t)hprof_take_number(rest, 1);
    field.value = hprof_take_number(rest, hprof_value_size(hprof, field.type));
    return field;
}

#endif
