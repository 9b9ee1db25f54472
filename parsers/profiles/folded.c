/* Folded stacks, the input of flamegraph.pl: lines like "main;parse;read 12". difffolded.pl writes
 * two counts on every line, which become the measures `before` and `after`. */
#include <math.h>

#include "parsers/load/format.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_files.h"
#include "parsers/trackers/stacks/sample_tracker.h"

enum {
    MAX_BANNER_LINES = 8,
    MAX_COUNTS = 2,
    SURVEYED_SIZE = 1 << 20,  /* of the start, which tells how many counts a line has */
    LONG_LINE_MIN_FRAMES = 8, /* for a first line whose end is out of sight */
};

/* Cuts the count off a line that does not end in a space. What is left may be empty. */
static bool take_count(struct bytes *line, double *count) {
    size_t start = line->size;
    while (start && !char_is_space(line->data[start - 1]))
        start--;
    if (!start || !bytes_to_real(bytes_after(*line, start), count) || !isfinite(*count))
        return false;
    /* Padding before the count is not part of a name, but a name may be a blank. */
    size_t end = start;
    while (end && char_is_space(line->data[end - 1]))
        end--;
    line->size = end && line->data[end - 1] == ';' ? start - 1 : end;
    return true;
}

static struct bytes without_trailing_space(struct bytes line) {
    while (line.size && char_is_space(line.data[line.size - 1]))
        line.size--;
    return line;
}

/* A function's name may start with # too, as a private method's does in JavaScript. */
static bool is_comment(struct bytes line) {
    double count;
    line = bytes_trim(line);
    if (!bytes_take_prefix(&line, "#"))
        return !line.size;
    return !line.size || char_is_space(line.data[0]) || line.data[0] == '#' ||
           !take_count(&line, &count);
}

/* What the whole lines at the start of a file are like. */
struct survey {
    size_t banner, stacks, others;
    size_t with_two_counts, with_spaces, numbers;
    bool nested;
};

static struct survey survey_of(struct bytes head, bool is_whole) {
    struct survey survey = {0};
    if (!is_whole)
        head = bytes_first(head, bytes_find_last_char(head, '\n') + 1);
    while (head.size && survey.banner <= MAX_BANNER_LINES) {
        struct bytes line = without_trailing_space(bytes_take_until(&head, '\n'));
        double count;
        if (is_comment(line))
            continue;
        if (!take_count(&line, &count)) {
            ++*(survey.stacks ? &survey.others : &survey.banner);
            continue;
        }
        survey.stacks++;
        survey.nested |= bytes_find_char(line, ';') != NOT_FOUND;
        survey.with_two_counts += take_count(&line, &count);
        survey.with_spaces += bytes_find_char(line, ' ') != NOT_FOUND;
        survey.numbers += !bytes_starts_with(line, "0x") && bytes_to_real(bytes_trim(line), &count);
    }
    return survey;
}

static row_id callsite_of(struct importer *importer, row_id mapping, struct bytes names,
                          row_list *frames) {
    frames->count = 0;
    while (names.size && char_is_space(names.data[0]))
        names = bytes_after(names, 1);
    while (names.size) {
        struct bytes name = bytes_take_until(&names, ';');
        if (name.size)
            VEC_PUSH(frames, stack_named_frame(importer, mapping, name));
    }
    return stack_callsite_of(importer, frames->items, frames->count);
}

static void read_stacks(struct importer *importer, struct input *input) {
    static const char *const measures[MAX_COUNTS][MAX_COUNTS] = {{"samples"}, {"before", "after"}};
    struct bytes start = bytes_first(input_fill(input, SURVEYED_SIZE), SURVEYED_SIZE);
    struct survey survey = survey_of(start, start.size < SURVEYED_SIZE);
    size_t width = survey.stacks && survey.with_two_counts == survey.stacks ? MAX_COUNTS : 1;
    row_id profiles[MAX_COUNTS];
    for (size_t i = 0; i < width; i++)
        profiles[i] =
            aggregate_add_profile(importer->trace, "collapsed_stack_file", "collapsed_stack",
                                  bytes_of(measures[width - 1][i]), BYTES("count"));
    row_id mapping = stack_intern_named_mapping(importer, BYTES("[collapsed_stack]"));
    row_list frames = {0};
    bool has_samples = false;
    for (struct bytes line; importer_running(importer) && input_read_line(input, &line);) {
        double counts[MAX_COUNTS] = {0};
        line = without_trailing_space(line);
        if (is_comment(line))
            continue;
        if (!take_count(&line, &counts[width - 1]) ||
            (width > 1 && !take_count(&line, &counts[0]))) {
            stats_count(importer->host, &stat_profile_malformed_entry);
        } else if (counts[0] || counts[1]) {
            has_samples = true;
            row_id callsite = callsite_of(importer, mapping, line, &frames);
            for (size_t i = 0; i < width; i++)
                if (counts[i])
                    aggregate_add_sample(importer->trace, profiles[i], callsite, counts[i]);
        }
    }
    if (!has_samples)
        stats_count(importer->host, &stat_profile_without_samples);
    VEC_FREE(&frames);
}

static bool ends_in_long_stack(struct bytes head) {
    size_t frames = 0;
    for (struct bytes rest = bytes_after(head, bytes_find_last_char(head, '\n') + 1); rest.data;
         frames++)
        bytes_take_until(&rest, ';');
    return frames >= LONG_LINE_MIN_FRAMES;
}

/* After any banner, most lines end in a count, and some have several frames. If none has, then
 * every line must be a name and a count. */
static enum format_match sniff(struct bytes head) {
    if (bytes_find_char(head, '\0') != NOT_FOUND)
        return MATCH_NONE;
    bool is_whole = head.size < FORMAT_HEAD_SIZE;
    struct survey survey = survey_of(head, is_whole);
    if (survey.nested && survey.stacks >= survey.others)
        return MATCH_LIKELY;
    if (survey.banner || survey.others || survey.numbers)
        return MATCH_NONE;
    bool has_names = survey.stacks > (survey.with_spaces ? 1 : 0);
    return has_names || (!is_whole && ends_in_long_stack(head)) ? MATCH_POSSIBLE : MATCH_NONE;
}

DEFINE_FORMAT(folded, .name = "folded stacks", .sniff = sniff, .read = read_stacks);
