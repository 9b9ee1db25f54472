/* One chunk of a Java Flight Recorder file. A chunk stands alone: among its events are the metadata
 * that describes every type, and the constants (stacks, methods, threads) that events refer to.
 *
 * Nothing is decoded ahead. A value is a type and a place, and its fields are found by name, so
 * that any version of the JDK reads alike. What is missing or damaged is an absent value. */
#ifndef PARSERS_JFR_CHUNK_H
#define PARSERS_JFR_CHUNK_H

#include "base/buffer.h"
#include "parsers/load/importer.h"

enum {
    JFR_LONGEST_NAME = 1024,  /* of a type or a field */
    JFR_MAX_DEPTH = 32,       /* of values in values, and of the metadata's elements */
    JFR_STEPS_PER_BYTE = 256, /* real chunks take a few. Types can be made to take any number. */
};

enum jfr_encoding {
    JFR_FIELDS,
    JFR_VARINT,
    JFR_BYTE,
    JFR_FLOAT,
    JFR_DOUBLE,
    JFR_STRING
};

struct jfr_type {
    uint64_t id;
    struct bytes name;
    enum jfr_encoding encoding;
    size_t first_field, field_count;
};

struct jfr_field {
    struct bytes name;
    uint64_t type_id;
    bool is_constant, is_array, is_unsigned;
    enum {
        JFR_NO_TIME,
        JFR_TIMESPAN,
        JFR_TIMESTAMP
    } time;
    int64_t unit_ns; /* of a time; 0 for ticks */
};

struct jfr_clock {
    int64_t start_ns, start_ticks, ticks_per_second;
};

/* Zeroed but for its first four members, it is ready for jfr_chunk_index. */
struct jfr_chunk {
    struct importer *importer;
    struct bytes events; /* borrowed: all that follows the header */
    int64_t steps_left;
    struct jfr_clock clock;
    bool is_damaged;
    struct arena names;
    VEC(struct jfr_type) types;
    VEC(struct jfr_field) fields;
    struct map type_places;   /* from an id to a position in `types` */
    struct key_map constants; /* from a type's id and a key to an offset in `events` */
    struct buffer scratch;
};

struct jfr_value {
    const struct jfr_type *type; /* NULL if it is absent */
    struct bytes rest;           /* from its first byte on */
};

/* Reads the metadata and finds the constants. False if there is no metadata to read by. */
bool jfr_chunk_index(struct jfr_chunk *chunk);
void jfr_chunk_free(struct jfr_chunk *chunk);

/* Takes the next event off `rest`, less those that jfr_chunk_index reads. One of a type that the
 * metadata lacks is absent. At the end, `rest` is empty unless it is cut or damaged. */
bool jfr_next_event(struct jfr_chunk *chunk, struct bytes *rest, struct jfr_value *event);

/* Nanoseconds: of a span, and since 1970. */
int64_t jfr_dur(const struct jfr_chunk *chunk, int64_t ticks);
int64_t jfr_ts(const struct jfr_chunk *chunk, int64_t ticks);

/* Takes the field at `position` off a value whose earlier fields have been taken. An array gives
 * absent. */
struct jfr_value jfr_take_field(struct jfr_chunk *chunk, struct jfr_value *value, size_t position);

/* An integer or a boolean, or NULL_INT. */
int64_t jfr_int(struct jfr_value value, bool is_unsigned);
/* A string or a symbol, or absent. It lasts until the next call of any function here. */
struct bytes jfr_text(struct jfr_chunk *chunk, struct jfr_value value);

/* A field that is no array. A constant is looked up. */
struct jfr_value jfr_get(struct jfr_chunk *chunk, struct jfr_value value, const char *name);

static inline int64_t jfr_get_int(struct jfr_chunk *chunk, struct jfr_value value,
                                  const char *name) {
    return jfr_int(jfr_get(chunk, value, name), false);
}

static inline struct bytes jfr_get_text(struct jfr_chunk *chunk, struct jfr_value value,
                                        const char *name) {
    return jfr_text(chunk, jfr_get(chunk, value, name));
}

struct jfr_array {
    const struct jfr_field *field;
    uint64_t left;
    struct bytes rest;
};

/* Empty if there is no such field. */
struct jfr_array jfr_get_array(struct jfr_chunk *chunk, struct jfr_value value, const char *name);
bool jfr_next_item(struct jfr_chunk *chunk, struct jfr_array *array, struct jfr_value *item);

/* For metadata.c. What is not all there makes `rest` absent. */
uint64_t jfr_take_varint(struct bytes *rest);
struct bytes jfr_take_string(struct jfr_chunk *chunk, struct bytes *rest);
bool jfr_read_metadata(struct jfr_chunk *chunk, struct bytes event);

#endif
