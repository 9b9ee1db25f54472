/* Applies rules to events. A rule's strings are compiled when it first meets a kind of event. */
#include "parsers/trackers/ftrace/rules/rule.h"

#include "parsers/load/stats.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/system_tracks.h"
#include "parsers/trackers/track_lanes.h"

DEFINE_STAT(ftrace_own_timestamp_missing, STAT_ERROR,
            "Values from firmware that lacked their time, and were skipped.");

/* The outcomes of a comparison, as bits. */
enum {
    LESS = 1,
    EQUAL = 2,
    GREATER = 4
};

struct pair {
    string_id key;
    struct text_template value;
};

struct compiled_rule {
    struct text_template on[RULE_MAX_DIMENSIONS];
    struct text_template name, category, value, cookie, track_name;
    size_t dimension_count; /* that `on` fills */
    struct text_template tested;
    int64_t bound;
    unsigned passes; /* the outcomes of comparing `tested` with `bound` that let the rule apply */
    size_t pair_count;
    struct pair pairs[];
};

struct rules {
    struct key_map compiled; /* by rule and kind of event */
    struct key_map remembered;
    struct args args;
    struct buffer text;
};

/* A rule at work on an event. */
struct application {
    const struct ftrace_event *event;
    const struct ftrace_rule *rule;
    const struct compiled_rule *compiled;
    struct rules *rules;
    struct track_spec spec;
};

static void destroy(void *state) {
    struct rules *rules = state;
    key_map_free(&rules->compiled);
    key_map_free(&rules->remembered);
    args_free(&rules->args);
    buffer_free(&rules->text);
}

static const struct component component = {sizeof(struct rules), .destroy = destroy};

static const struct track_kind own_thread = {.dimensions = {{"utid"}}};

static void compile_condition(struct compiled_rule *compiled, const struct ftrace_event *event,
                              struct bytes when) {
    compiled->tested = template_compile(event, bytes_take_word(&when));
    struct bytes comparison = bytes_take_word(&when);
    static const char *const comparisons[] = {
        [LESS] = "<",          [EQUAL] = "==",          [GREATER] = ">",
        [LESS | EQUAL] = "<=", [LESS | GREATER] = "!=", [GREATER | EQUAL] = ">="};
    for (unsigned outcomes = LESS; outcomes < ARRAY_COUNT(comparisons); outcomes++)
        if (bytes_is(comparison, comparisons[outcomes]))
            compiled->passes = outcomes;
    if (!bytes_to_int(bytes_take_word(&when), &compiled->bound))
        compiled->passes = 0;
}

static struct pair compile_pair(const struct ftrace_event *event, struct bytes text) {
    struct bytes key = bytes_take_until(&text, '=');
    if (!text.data)
        text = trace_text(event->trace,
                          trace_intern_printf(event->trace, "{%.*s}", BYTES_FORMAT(key)));
    return (struct pair){trace_intern(event->trace, key), template_compile(event, text)};
}

static void compile_dimensions(struct compiled_rule *compiled, const struct ftrace_event *event,
                               const struct ftrace_rule *rule) {
    const struct track_dimension *dimensions =
        (rule->track ? rule->track : &own_thread)->dimensions;
    for (size_t i = 0; i < RULE_MAX_DIMENSIONS && dimensions[i].name; i++) {
        const char *source = rule->on[i];
        if (!source && !dimensions[i].is_text)
            source = strcmp(dimensions[i].name, "cpu") == 0 ? "{:cpu}" : "{:utid}";
        if (source)
            compiled->on[compiled->dimension_count++] = template_compile(event, bytes_of(source));
    }
}

static struct compiled_rule *compile(const struct ftrace_event *event,
                                     const struct ftrace_rule *rule) {
    size_t pair_count = 0;
    for (struct bytes rest = bytes_of(rule->args); rest.data; pair_count++)
        bytes_take_until(&rest, ',');
    struct compiled_rule *compiled =
        arena_alloc(&event->importer->arena, sizeof *compiled + pair_count * sizeof(struct pair));
    if (!compiled)
        return NULL;
    for (struct bytes rest = bytes_of(rule->args); rest.data;)
        compiled->pairs[compiled->pair_count++] =
            compile_pair(event, bytes_trim(bytes_take_until(&rest, ',')));
    compile_dimensions(compiled, event, rule);
    compiled->name = template_compile(event, bytes_of(rule->name));
    compiled->value = template_compile(event, bytes_of(rule->value));
    compiled->cookie = template_compile(event, bytes_of(rule->cookie));
    compiled->track_name = template_compile(event, bytes_of(rule->track_name));
    compiled->category = template_compile(event, bytes_of(rule->category));
    if (rule->when)
        compile_condition(compiled, event, bytes_of(rule->when));
    return compiled;
}

static struct datum fill(const struct application *at, const struct text_template *template) {
    return template_fill(template, at->event, &at->rules->text);
}

static bool passes(const struct application *at) {
    struct datum tested = fill(at, &at->compiled->tested);
    int64_t number = (int64_t)tested.payload;
    unsigned outcome = number < at->compiled->bound ? LESS : GREATER;
    return tested.type != ARG_NULL &&
           at->compiled->passes & (number == at->compiled->bound ? EQUAL : outcome);
}

static bool fill_spec(struct application *at) {
    for (size_t i = 0; i < at->compiled->dimension_count; i++) {
        struct datum dimension = fill(at, &at->compiled->on[i]);
        if (dimension.type == ARG_NULL)
            return false;
        at->spec.dimensions[i] = (int64_t)dimension.payload;
    }
    if (at->rule->track_name && track_find(at->event->machine, &at->spec) == NO_ROW)
        at->spec.name = (string_id)fill(at, &at->compiled->track_name).payload;
    return true;
}

static struct args *fill_args(const struct application *at) {
    for (size_t i = 0; i < at->compiled->pair_count; i++) {
        const struct pair *pair = &at->compiled->pairs[i];
        struct datum value = fill(at, &pair->value);
        if (value.type != ARG_NULL)
            args_add(&at->rules->args, (struct arg_key){.key = pair->key}, value.type,
                     value.payload);
    }
    return &at->rules->args;
}

static row_id push_value(const struct application *at, struct datum value) {
    const struct ftrace_event *event = at->event;
    if (value.type == ARG_NULL)
        return NO_ROW;
    double number = value.type == ARG_INT ? (double)(int64_t)value.payload : (double)value.payload;
    if (at->rule->process_track)
        return counter_push_for_process(event->machine, event->ts, &at->spec,
                                        at->rule->process_track, number);
    return counter_record(event->machine, event->ts, &at->spec, number);
}

static struct datum add_to_total(const struct application *at) {
    uint64_t amount = at->rule->value ? fill(at, &at->compiled->value).payload : 1;
    uint64_t key[1 + TRACK_MAX_DIMENSIONS] = {(uintptr_t)at->rule};
    memcpy(key + 1, at->spec.dimensions, sizeof at->spec.dimensions);
    int64_t *total = ftrace_remembered(at->event, (struct bytes){(const char *)key, sizeof key});
    if (!total)
        return NO_DATUM;
    *total = saturating_add(*total, (int64_t)amount);
    return datum_int(*total / max_int(at->rule->unit, 1));
}

static row_id apply_counter(const struct application *at) {
    row_id row = push_value(at, at->rule->action == RULE_TOTAL ? add_to_total(at)
                                                               : fill(at, &at->compiled->value));
    if (at->compiled->pair_count && row != NO_ROW)
        counter_set_args(at->event->trace, row, fill_args(at));
    return row;
}

static row_id apply_counters(struct application *at) {
    row_id row = NO_ROW;
    for (size_t i = 0; i < at->compiled->pair_count; i++) {
        at->spec.dimensions[at->compiled->dimension_count] = at->compiled->pairs[i].key;
        row = push_value(at, fill(at, &at->compiled->pairs[i].value));
    }
    return row;
}

static row_id track_for_slice(const struct application *at) {
    struct machine *machine = at->event->machine;
    const struct ftrace_rule *rule = at->rule;
    if (!rule->track)
        return track_of_thread(machine, (row_id)at->spec.dimensions[0]);
    if (rule->dur)
        return lane_for_span(machine, &at->spec, at->event->ts, rule->dur);
    if (!rule->cookie)
        return track_get(machine, &at->spec);
    int64_t cookie = (int64_t)fill(at, &at->compiled->cookie).payload;
    return rule->action == RULE_BEGIN ? lane_begin(machine, &at->spec, cookie, true)
                                      : lane_end(machine, &at->spec, cookie);
}

static row_id apply_slice(const struct application *at) {
    struct importer *importer = at->event->importer;
    enum rule_action action = at->rule->action;
    struct datum name = fill(at, &at->compiled->name);
    if (at->rule->name && name.type == ARG_NULL && action != RULE_REPLACE)
        return NO_ROW;
    struct slice_event slice = {at->event->ts, track_for_slice(at),
                                (string_id)fill(at, &at->compiled->category).payload,
                                (string_id)name.payload};
    if (action == RULE_REPLACE) {
        slice_end(importer, &(struct slice_event){slice.ts, slice.track});
        if (name.type == ARG_NULL)
            return NO_ROW;
    }
    slice.args = fill_args(at);
    if (action == RULE_END)
        return slice_end(importer, &slice);
    if (action == RULE_ANNOTATE)
        return slice_add_args(importer, &slice);
    return action == RULE_INSTANT ? slice_complete(importer, &slice, at->rule->dur)
                                  : slice_begin(importer, &slice);
}

row_id ftrace_apply_rule(const struct ftrace_event *event, const struct ftrace_rule *rule) {
    struct rules *rules = machine_component(event->machine, &component);
    if (!rules)
        return NO_ROW;
    struct bytes key = KEY((uintptr_t)rule, event->kind->number);
    struct compiled_rule *compiled = key_map_get_pointer(&rules->compiled, key);
    if (UNLIKELY(!compiled)) {
        compiled = compile(event, rule);
        if (!compiled || !key_map_put_pointer(&rules->compiled, key, compiled))
            return NO_ROW;
    }
    struct application at = {event, rule, compiled, rules, {rule->track}};
    if ((rule->when && !passes(&at)) || !fill_spec(&at))
        return NO_ROW;
    if (rule->action == RULE_COUNTERS)
        return apply_counters(&at);
    return rule->action == RULE_COUNTER || rule->action == RULE_TOTAL ? apply_counter(&at)
                                                                      : apply_slice(&at);
}

int64_t *ftrace_remembered(const struct ftrace_event *event, struct bytes key) {
    struct rules *rules = machine_component(event->machine, &component);
    struct key_map_entry *entry = rules ? key_map_insert(&rules->remembered, key, NULL) : NULL;
    return entry ? &entry->number : NULL;
}

void ftrace_parse_by_rule(const struct ftrace_event *event) {
    ftrace_apply_rule(event, event->data);
}

int64_t ftrace_own_timestamp(const struct ftrace_event *event) {
    int64_t ts = wire_optional(ftrace_field(event, "timestamp"));
    if (ts >= 0)
        return ts;
    stats_count(event->machine, &stat_ftrace_own_timestamp_missing);
    return NULL_INT;
}
