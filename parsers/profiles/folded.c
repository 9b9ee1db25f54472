/* Folded stacks, the input of flamegraph.pl: lines like "main;parse;read 12". */
#include <math.h>

#include "parsers/load/format.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_events.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "parsers/trackers/stacks/stack_tracker.h"

enum {
    MAX_BANNER_LINES = 8
};

static bool is_comment(struct bytes line) {
    return !line.size || line.data[0] == '#';
}

/* Cuts the count off a trimmed line. */
static bool take_count(struct bytes *line, double *count) {
    size_t start = line->size;
    while (start && !char_is_space(line->data[start - 1]))
        start--;
    if (!start || !bytes_to_real(bytes_after(*line, start), count) || !isfinite(*count))
        return false;
    /* Padding before the count is not part of a name, but a name may be a blank. */
    struct bytes stack = bytes_trim(bytes_first(*line, start));
    line->size = bytes_ends_with(stack, ";") ? start - 1 : stack.size;
    return true;
}

static void read_stacks(struct importer *importer, struct input *input) {
    row_id profile = aggregate_add_profile(importer->trace, "collapsed_stack_file",
                                           "collapsed_stack", BYTES("samples"), BYTES("count"));
    row_id mapping = stack_intern_named_mapping(importer, BYTES("[collapsed_stack]"));
    row_list stack = {0};
    for (struct bytes line; importer_running(importer) && input_read_line(input, &line);) {
        line = bytes_trim(line);
        double count = 0;
        if (!is_comment(line) && !take_count(&line, &count))
            stats_count(importer->host, &stat_profile_malformed_entry);
        if (count <= 0)
            continue;
        stack.count = 0;
        while (line.size) {
            struct bytes name = bytes_take_until(&line, ';');
            if (name.size)
                VEC_PUSH(&stack, stack_named_frame(importer, mapping, name));
        }
        aggregate_add_sample(importer->trace, profile,
                             stack_callsite_of(importer, stack.items, stack.count), count);
    }
    VEC_FREE(&stack);
}

/* After any banner, most lines end in a count, and some have several frames. */
static enum format_match sniff(struct bytes head) {
    if (bytes_find_char(head, '\0') != NOT_FOUND)
        return MATCH_NONE;
    size_t banner = 0;
    size_t stacks = 0;
    size_t others = 0;
    bool nested = false;
    while (head.size && banner <= MAX_BANNER_LINES) {
        struct bytes line = bytes_trim(bytes_take_until(&head, '\n'));
        double count;
        if (is_comment(line))
            continue;
        if (take_count(&line, &count)) {
            stacks++;
            nested |= bytes_find_char(line, ';') != NOT_FOUND;
        } else {
            ++*(stacks ? &others : &banner);
        }
    }
    return nested && stacks >= others ? MATCH_LIKELY : MATCH_NONE;
}

DEFINE_FORMAT(folded, .name = "folded stacks", .sniff = sniff, .read = read_stacks);
