/* Templates: text with holes that an ftrace event fills.
 *
 *     {len}        the field of that name; 0 or NULL text if the event leaves it out
 *     {len:kb}     the same, put through the conversion named kb
 *     {:cpu}       a conversion that needs no field
 *
 * A template that is one hole and nothing else has the type of its value. Any other is text. It
 * has no value if one of its holes has none.
 */
#ifndef PARSERS_TRACKERS_FTRACE_RULES_TEMPLATE_H
#define PARSERS_TRACKERS_FTRACE_RULES_TEMPLATE_H

#include "parsers/trackers/ftrace/event.h"
#include "parsers/trackers/names.h"

/* A value in the form that args_add takes. */
struct datum {
    enum arg_type type; /* ARG_NULL if there is no value */
    uint64_t payload;
};

#define NO_DATUM ((struct datum){ARG_NULL})

static inline struct datum datum_int(int64_t number) {
    return (struct datum){ARG_INT, (uint64_t)number};
}
static inline struct datum datum_uint(uint64_t number) {
    return (struct datum){ARG_UINT, number};
}
static inline struct datum datum_string(string_id text) {
    return text ? (struct datum){ARG_STRING, text} : NO_DATUM;
}
/* NULL gives no value. */
static inline struct datum datum_text(const struct ftrace_event *event, const char *text) {
    return datum_string(trace_intern_text(event->trace, text));
}

struct conversion {
    const char *name;
    /* `field` is zeroed if the event lacks it. */
    struct datum (*convert)(const struct ftrace_event *event, struct wire_field field);
};

REGISTRY_DECLARE(conversions, struct conversion);

/* Begins the definition of a function of `event` and `field`. */
#define DEFINE_CONVERSION(id)                                                                    \
    static struct datum convert_##id(const struct ftrace_event *event, struct wire_field field); \
    const struct conversion id##_conversion = {#id, convert_##id};                               \
    REGISTRY_ADD(conversions, struct conversion, id##_conversion);                               \
    static struct datum convert_##id(__attribute__((unused)) const struct ftrace_event *event,   \
                                     __attribute__((unused)) struct wire_field field)

/* A conversion from a number to its name. `fallback` is for the others, and may be NULL. */
#define DEFINE_NAMES(id, fallback, ...)                                  \
    DEFINE_CONVERSION(id) {                                              \
        static const char *const names[] = {__VA_ARGS__};                \
        return datum_text(event, NAME_OR(names, field.value, fallback)); \
    }                                                                    \
    extern int id##_takes_a_semicolon

/* A template made ready for one kind of event. A zeroed one has no value. */
struct text_template {
    string_id constant; /* its text, if it has no holes */
    uint32_t hole_count;
    struct bound_hole *holes;
    struct bytes tail; /* what follows the last hole */
};

/* `source` must last as long as the load, as the result does. */
struct text_template template_compile(const struct ftrace_event *event, struct bytes source);

struct datum template_fill_holes(const struct text_template *template,
                                 const struct ftrace_event *event, struct buffer *scratch);

static inline struct datum template_fill(const struct text_template *template,
                                         const struct ftrace_event *event, struct buffer *scratch) {
    return template->hole_count ? template_fill_holes(template, event, scratch)
                                : datum_string(template->constant);
}

#endif
