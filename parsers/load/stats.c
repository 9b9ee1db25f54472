/* Keeps the counts of a load, and writes them as the stats table when it ends. */
#include "parsers/load/stats.h"

#include "base/sort.h"
#include "store/schema/about.h"

DEFINE_STAT(trace_truncated, STAT_DATA_LOSS,
            "The file stops in the middle of an event; everything before the cut was loaded.",
            .advice = "Let the recording finish, and copy the file only after that.");
DEFINE_STAT(
    trace_corrupt, STAT_DATA_LOSS, "Part of the file could not be read; the rest was loaded.",
    .advice = "Copy the file again in binary mode (adb pull or adb exec-out, not adb shell).");

/* A file may name any number of kinds. Past this many counts, new kinds share one. */
enum {
    MAX_NAMED_COUNTS = 4096
};

static const char *const severities[] = {"info", "notice", "data_loss", "error"};

struct count {
    const struct stat_def *stat;
    string_id kind;
    int64_t index;
    row_id machine, source; /* NO_ROW for a stat of the load */
    int64_t value;
};

struct counts {
    VEC(struct count) all;
    struct key_map positions;
};

static void destroy_counts(void *state) {
    struct counts *counts = state;
    VEC_FREE(&counts->all);
    key_map_free(&counts->positions);
}

static const struct component counts_component = {sizeof(struct counts), .destroy = destroy_counts};

static struct count new_count(const struct machine *machine, const struct stat_def *stat,
                              int64_t index, string_id kind) {
    return (struct count){stat, kind, index, stat->of_load ? NO_ROW : machine->id,
                          stat->of_load ? NO_ROW : machine->importer->source->id};
}

#define COUNT_KEY(count)                                                \
    KEY((uintptr_t)(count).stat, (uint64_t)(count).index, (count).kind, \
        (uint64_t)(count).machine << 32 | (count).source)

static struct count *find_count(struct machine *machine, const struct stat_def *stat, int64_t index,
                                string_id kind) {
    struct counts *counts = load_component(machine->importer, &counts_component);
    if (!counts)
        return NULL;
    struct count count = new_count(machine, stat, index, kind);
    row_id at = key_map_get_row(&counts->positions, COUNT_KEY(count));
    if (at != NO_ROW)
        return &counts->all.items[at];
    if (kind && counts->all.count >= MAX_NAMED_COUNTS)
        return find_count(machine, stat, index, NULL_STRING);
    if (!VEC_PUSH(&counts->all, count))
        return NULL;
    key_map_put(&counts->positions, COUNT_KEY(count), (int64_t)counts->all.count - 1);
    return VEC_LAST(&counts->all);
}

void stats_add(struct machine *machine, const struct stat_def *stat, int64_t index,
               int64_t amount) {
    struct count *count = find_count(machine, stat, index, NULL_STRING);
    if (count)
        count->value = saturating_add(count->value, amount);
}

void stats_set(struct machine *machine, const struct stat_def *stat, int64_t index, int64_t value) {
    struct count *count = find_count(machine, stat, index, NULL_STRING);
    if (count)
        count->value = value;
}

int64_t stats_get(struct machine *machine, const struct stat_def *stat, int64_t index) {
    const struct counts *counts = load_component(machine->importer, &counts_component);
    struct count count = new_count(machine, stat, index, NULL_STRING);
    row_id at = counts ? key_map_get_row(&counts->positions, COUNT_KEY(count)) : NO_ROW;
    return at == NO_ROW ? NULL_INT : counts->all.items[at].value;
}

void stats_log(struct machine *machine, const struct stat_def *stat, int64_t ts,
               struct args *args) {
    struct _trace_import_logs_table *logs = _trace_import_logs_table(machine->trace);
    row_id row = table_add_row(&logs->base);
    column_set_row(&logs->trace_id, row, machine->importer->source->id);
    column_set_int(&logs->ts, row, ts);
    column_set_text(&logs->severity, row, bytes_of(severities[stat->severity]));
    column_set_text(&logs->name, row, bytes_of(stat->name));
    column_set_row(&logs->arg_set_id, row, arg_store_commit(&machine->trace->args, args));
    stats_count(machine, stat);
}

void stats_count_kind(struct machine *machine, const struct stat_def *stat, struct bytes kind) {
    struct count *count = find_count(machine, stat, NULL_INT, trace_intern(machine->trace, kind));
    if (count)
        count->value++;
}

static int compare_counts(const void *left, const void *right, void *unused) {
    (void)unused;
    const struct count *a = left;
    const struct count *b = right;
    if (a->stat != b->stat)
        return strcmp(a->stat->name, b->stat->name);
    if (a->source != b->source)
        return a->source < b->source ? -1 : 1;
    if (a->machine != b->machine)
        return a->machine < b->machine ? -1 : 1;
    if (a->index != b->index)
        return a->index < b->index ? -1 : 1;
    return (a->kind > b->kind) - (a->kind < b->kind);
}

/* NULL if the stat calls for no warning. */
static const char *advice_for(const struct stat_def *stat) {
    if (stat->advice || stat->harmless || stat->severity < STAT_DATA_LOSS)
        return stat->advice;
    return stat->from_trace ? "The recorder reported this: see its log, and record again."
                            : "Either earlier data was lost, and a larger buffer helps, or the "
                              "program that wrote these events has a fault.";
}

static void add_row(struct trace *trace, const struct count *count, int64_t key) {
    const struct stat_def *stat = count->stat;
    struct stats_table *table = stats_table(trace);
    row_id row = table_add_row(&table->base);
    string_id name = trace_intern_text(trace, stat->name);
    string_id description = trace_intern_text(trace, stat->description);
    if (count->kind) {
        const char *kind = trace_text(trace, count->kind).data;
        name = trace_intern_printf(trace, "%s:%s", stat->name, kind);
        description = trace_intern_printf(trace, "%s These are: %s.", stat->description, kind);
    }
    column_set_string(&table->name, row, name);
    column_set_int(&table->key, row, key);
    column_set_int(&table->idx, row, count->index);
    column_set_text(&table->severity, row, bytes_of(severities[stat->severity]));
    column_set_text(&table->source, row, bytes_of(stat->from_trace ? "trace" : "analysis"));
    column_set_int(&table->value, row, count->value);
    column_set_string(&table->description, row, description);
    column_set_row(&table->machine_id, row, count->machine);
    column_set_row(&table->trace_id, row, count->source);
    column_set_text(&table->_advice, row, bytes_of(advice_for(stat)));
}

void stats_finish(struct importer *importer) {
    VEC_FOR_EACH (&importer->sources, source) {
        if (importer->trace_count && !(*source)->holds_events)
            continue;
        importer_enter_source(importer, *source);
        REGISTRY_FOR_EACH (stat_defs, entry)
            if (!(*entry)->indexed)
                stats_add(importer->host, *entry, NULL_INT, 0);
    }
    struct counts *counts = load_component(importer, &counts_component);
    if (!counts || !counts->all.count)
        return;
    sort_items(counts->all.items, counts->all.count, sizeof *counts->all.items, compare_counts,
               NULL);
    int64_t key = 0;
    VEC_FOR_EACH (&counts->all, count) {
        key += count != counts->all.items && count->stat != count[-1].stat;
        add_row(importer->trace, count, key);
    }
}
