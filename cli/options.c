#include "cli/options.h"

#include "base/units.h"

static const struct {
    const char *names; /* with spaces between them */
    const char *value; /* NULL for a flag */
    const char *description;
} known[OPTION_COUNT] = {
    [OPTION_HELP] = {"-h --help", NULL, "Print this"},
    [OPTION_VERSION] = {"-v --version", NULL, "Print the version"},
    [OPTION_QUERY_FILE] = {"-f -q --query-file", "FILE", "Read the SQL from a file; - is stdin"},
    [OPTION_QUERY] = {"-Q --query-string", "SQL", "The SQL itself"},
    [OPTION_FORMAT] = {"--format", "FORMAT", FORMAT_NAMES},
    [OPTION_INTERACTIVE] = {"-i --interactive", NULL, "Go on to the prompt afterwards"},
    [OPTION_REMOTE] = {"--remote", "NAME", "Ask that server, in place of loading a trace"},
    [OPTION_PACKAGE] = {"--add-sql-package", "FOLDER[@NAME]", "Add your own modules"},
    [OPTION_SETTING] = {"--set", "NAME=VALUE", "Change a setting, such as symbol_path"},
    [OPTION_METRICS] = {"--run-metrics --run", "A,B", "Compute these metrics"},
    [OPTION_METRICS_OUTPUT] = {"--metrics-output", "FORMAT", "text (the default), json or binary"},
    [OPTION_NAME] = {"--name", "NAME", "What clients call the server"},
    [OPTION_DAEMONIZE] = {"--daemonize", NULL, "Return once it is ready, and leave it running"},
    [OPTION_IDLE_TIMEOUT] = {"--idle-timeout", "TIME",
                             "End after so long unused: 30m; 0 for never"},
    [OPTION_OUTPUT] = {"-o --output", "FILE", "Write the picture there, not to stdout"},
    [OPTION_OF] = {"--of", "WHAT", "What to draw"},
    [OPTION_PROCESS] = {"--process", "GLOB", "Only the processes with such a name, or this pid"},
    [OPTION_TS] = {"--ts", "TIME", "Where the window begins: a ts, or +2s from the trace's start"},
    [OPTION_DUR] = {"--dur", "TIME", "How long it is: nanoseconds, or such as 50ms"},
    [OPTION_NEEDLESS] = {"--full-sort --no-ftrace-raw --dev --extra-checks -W --wide "
                         "--allow-sql-file-access"},
};

static bool has_name(enum option option, struct bytes name) {
    for (struct bytes rest = bytes_of(known[option].names); rest.data;)
        if (bytes_equal(bytes_take_until(&rest, ' '), name))
            return true;
    return false;
}

/* SQL may begin with a comment, which no option looks like. */
static bool is_option(const char *word) {
    return word[0] == '-' && word[1] && !char_is_space(word[strcspn(word, "= \t\r\n")]);
}

bool options_parse(struct options *options, char **words, struct error *error) {
    for (bool has_ended = false; *words; words++) {
        if (has_ended || !is_option(*words)) {
            VEC_PUSH(&options->operands, *words);
            continue;
        }
        struct bytes value = bytes_of(*words);
        struct bytes name = bytes_take_until(&value, '=');
        has_ended = bytes_is(name, "--");
        if (has_ended)
            continue;
        enum option option = OPTION_HELP;
        while (option < OPTION_COUNT && !has_name(option, name))
            option++;
        if (option == OPTION_COUNT)
            return error_set(error, "there is no option %.*s; see --help", BYTES_FORMAT(name));
        if (!known[option].value && value.data)
            return error_set(error, "%.*s takes no value", BYTES_FORMAT(name));
        if (known[option].value && !value.data && !*++words)
            return error_set(error, "%.*s needs a value: %s", BYTES_FORMAT(name),
                             known[option].value);
        VEC_PUSH(&options->given[option], value.data ? value.data : *words);
    }
    return true;
}

bool options_check(const struct options *options, unsigned allowed, const char *where,
                   struct error *error) {
    for (enum option option = OPTION_HELP; option < OPTION_COUNT; option++) {
        if (!options->given[option].count || allowed >> option & 1)
            continue;
        const char *name =
            known[option].value ? strstr(known[option].names, "--") : option_value(options, option);
        return error_set(error, "%.*s does not go with %s", (int)strcspn(name, " "), name, where);
    }
    return true;
}

void options_describe(struct buffer *to, unsigned set) {
    enum {
        NAMES_WIDTH = 34
    };
    for (enum option option = OPTION_HELP; option < OPTION_COUNT; option++) {
        if (!(set >> option & 1) || !known[option].description)
            continue;
        buffer_printf(to, "  %s %-*s%s\n", known[option].names,
                      NAMES_WIDTH - (int)strlen(known[option].names),
                      known[option].value ? known[option].value : "", known[option].description);
    }
}

bool parse_duration(const char *text, int64_t bare_unit, int64_t *ns, struct error *error) {
    const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"", bare_unit},
                 {"ns", 1},
                 {"us", NS_PER_US},
                 {"ms", NS_PER_MS},
                 {"s", NS_PER_SECOND},
                 {"m", 60 * NS_PER_SECOND},
                 {"h", 3600 * NS_PER_SECOND}};
    struct bytes number = {text, strspn(text, "0123456789.e+")};
    for (size_t i = 0; i < ARRAY_COUNT(units); i++) {
        double real;
        if (strcmp(text + number.size, units[i].name) != 0)
            continue;
        if (bytes_to_int(number, ns) && !__builtin_mul_overflow(*ns, units[i].ns, ns))
            return true;
        if (bytes_to_real(number, &real)) {
            *ns = saturating_from_real(real * (double)units[i].ns);
            return true;
        }
    }
    return error_set(error, "'%s' is not a time, such as 250ms, 90s, 30m or 2h", text);
}

void options_free(struct options *options) {
    for (enum option option = OPTION_HELP; option < OPTION_COUNT; option++)
        VEC_FREE(&options->given[option]);
    VEC_FREE(&options->operands);
}
