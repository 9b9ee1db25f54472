/* What the readers of system packets share: chiefly, turning fields into args by a table. */
#ifndef PARSERS_PERFETTO_PACKETS_FIELD_ARGS_H
#define PARSERS_PERFETTO_PACKETS_FIELD_ARGS_H

#include "parsers/load/stats.h"
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/names.h"

/* A list of these ends with a zeroed one. */
struct field_arg {
    uint32_t number;
    const char *key;
    enum arg_type type;
    bool optional; /* left out when absent, rather than 0 or NULL */
    /* For an enum: the arg is names[value], or names[0] if there is no such name. */
    const char *const *names;
    size_t name_count;
};

#define FIELD_NAMES(array) .names = (array), .name_count = ARRAY_COUNT(array)

void field_args_add(struct trace *trace, struct args *args, const struct field_arg *list,
                    struct bytes message);

/* Adds a string under a constant key. */
static inline void args_add_text(struct trace *trace, struct args *args, const char *key,
                                 struct bytes text) {
    args_add_string(args, trace_intern_text(trace, key), trace_intern(trace, text));
}

/* For packet_enqueue. */
#define BYTES_OF_STRUCT(value) ((struct bytes){(const char *)&(value), sizeof(value)})

/* What `map` holds under `key`; at first, `size` zeroed bytes that last as long as the load. NULL
 * if memory runs out. */
MUST_CHECK void *keyed_state(struct importer *importer, struct key_map *map, struct bytes key,
                             size_t size);

#endif
