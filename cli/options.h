/* The command line. trace_processor's names are kept wherever it has the same option. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "base/error.h"
#include "cli/results.h"

enum option {
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_QUERY_FILE,
    OPTION_QUERY,
    OPTION_FORMAT,
    OPTION_INTERACTIVE,
    OPTION_REMOTE,
    OPTION_PACKAGE,
    OPTION_SETTING,
    OPTION_METRICS,
    OPTION_METRICS_OUTPUT,
    OPTION_NAME,
    OPTION_DAEMONIZE,
    OPTION_IDLE_TIMEOUT,
    OPTION_OUTPUT,
    OPTION_OF,
    OPTION_PROCESS,
    OPTION_TS,
    OPTION_DUR,
    OPTION_NEEDLESS,
    OPTION_COUNT
};

#define OPTION(name) (1U << OPTION_##name)
#define LOAD_OPTIONS (OPTION(PACKAGE) | OPTION(SETTING) | OPTION(NEEDLESS))

typedef VEC(const char *) word_list;

/* It borrows the words from argv. */
struct options {
    word_list given[OPTION_COUNT]; /* a flag has its own name for a value */
    word_list operands;
};

/* The last value, or NULL. */
static inline const char *option_value(const struct options *options, enum option option) {
    return options->given[option].count ? *VEC_LAST(&options->given[option]) : NULL;
}

MUST_CHECK bool options_parse(struct options *options, char **words, struct error *error);

/* False if one was given that is not among `allowed`, a set of OPTION(). */
MUST_CHECK bool options_check(const struct options *options, unsigned allowed, const char *where,
                              struct error *error);

/* Appends a line for each of a set. */
void options_describe(struct buffer *to, unsigned set);

/* "90s", "1.5ms", "30m" or "2h", in nanoseconds. A bare number is of `bare_unit` nanoseconds. */
MUST_CHECK bool parse_duration(const char *text, int64_t bare_unit, int64_t *ns,
                               struct error *error);

void options_free(struct options *options);

#endif
