/* Reads and changes the settings.
 *
 *     SELECT perfetto_setting('progress', FALSE);
 *     SELECT perfetto_setting('symbol_path', 'out/bin:out/lib');
 */
#include "base/folder.h"
#include "base/os.h"
#include "ext/session/session.h"
#include "store/schema/symbols.h"

enum {
    MOST_THREADS = 1024
};

/* A setting's accessor changes it unless `value` is NULL, and returns the value in force. */
struct access {
    struct session *session;
    struct settings *settings;
    struct value value;
    struct error *error;
};

static bool changes(const struct access *access) {
    return access->value.type != VALUE_NULL;
}

/* NULL if the slot is empty. */
static struct trace *trace_in(const struct access *access, int64_t slot) {
    struct error absence = {0};
    return attachments_trace(access->session->attachments, slot, NULL, &absence);
}

static struct value progress(const struct access *access) {
    if (changes(access))
        access->settings->hides_progress = !access->value.integer;
    return value_int(!access->settings->hides_progress);
}

/* Symbols are looked up first, because that opens files. */
static struct value locked(const struct access *access) {
    const struct session *session = access->session;
    bool locks = changes(access) && access->value.integer;
    for (int64_t slot = 0; locks && slot < attachments_slot_end(session->attachments); slot++) {
        struct trace *trace = trace_in(access, slot);
        locks = !trace || symbols_resolve(trace, &session->host.interrupt, access->error);
    }
    access->settings->is_locked = locks;
    return value_int(locks);
}

static struct value thread_count(const struct access *access, size_t *count) {
    if (changes(access))
        *count = min_size((size_t)access->value.integer, MOST_THREADS);
    return value_int((int64_t)(*count ? *count : os_core_count()));
}

static struct value batch_threads(const struct access *access) {
    return thread_count(access, &access->settings->batch_threads);
}

static struct value load_threads(const struct access *access) {
    return thread_count(access, &access->settings->load_threads);
}

static struct value memory_limit(const struct access *access) {
    if (changes(access))
        mem_set_limit((size_t)access->value.integer);
    return value_int((int64_t)mem_limit());
}

/* `separator` parts several paths, or is NUL. */
static struct value paths(const struct access *access, char **setting, char separator) {
    if (changes(access)) {
        struct buffer all = {0};
        struct buffer one = {0};
        for (struct bytes rest = access->value.bytes; rest.data;) {
            buffer_append_text(&all, path_expand(bytes_take_until(&rest, separator), &one));
            if (rest.data)
                buffer_append_char(&all, separator);
        }
        mem_free(*setting);
        *setting = all.size ? bytes_copy(buffer_bytes(&all)) : NULL;
        buffer_free(&all);
        buffer_free(&one);
    }
    return value_text(bytes_of(*setting ? *setting : ""));
}

static struct value symbol_path(const struct access *access) {
    struct value path = paths(access, &access->settings->symbol_path, PATH_LIST_SEPARATOR);
    int64_t end = changes(access) ? attachments_slot_end(access->session->attachments) : 0;
    for (int64_t slot = 0; slot < end; slot++)
        if (trace_in(access, slot))
            symbols_set_search_path(trace_in(access, slot), access->settings->symbol_path);
    return path;
}

static struct value cache_dir(const struct access *access) {
    struct buffer folder = {0};
    bool is_usable =
        !changes(access) || !access->value.bytes.size ||
        snapshot_cache_create(path_expand(access->value.bytes, &folder), access->error);
    buffer_free(&folder);
    return is_usable ? paths(access, &access->settings->cache_dir, '\0') : NULL_VALUE;
}

static struct value cache_limit(const struct access *access) {
    uint64_t *limit = &access->settings->cache_limit;
    if (changes(access))
        *limit = (uint64_t)access->value.integer;
    return value_int((int64_t)(*limit ? *limit : SNAPSHOT_CACHE_DEFAULT_LIMIT));
}

static const struct setting {
    const char *name;
    struct value (*access)(const struct access *access);
    bool is_text;
} settings[] = {{"progress", progress},           {"locked", locked},
                {"batch_threads", batch_threads}, {"load_threads", load_threads},
                {"memory_limit", memory_limit},   {"symbol_path", symbol_path, true},
                {"cache_dir", cache_dir, true},   {"cache_limit", cache_limit}};

static const struct setting *find_setting(struct bytes name, struct error *error) {
    struct buffer names = {0};
    const struct setting *found = NULL;
    for (size_t i = 0; i < ARRAY_COUNT(settings); i++) {
        found = bytes_is(name, settings[i].name) ? &settings[i] : found;
        buffer_printf(&names, "%s%s", i ? ", " : "", settings[i].name);
    }
    if (!found)
        error_set(error, "no setting is called '%.*s'; the settings are %s", BYTES_FORMAT(name),
                  buffer_text(&names));
    buffer_free(&names);
    return found;
}

static struct value read_value(const struct setting *setting, sqlite3_value *given,
                               struct error *error) {
    if (setting->is_text) {
        if (sqlite3_value_type(given) != SQLITE_TEXT)
            error_set(error, "%s must be text; '' turns it off", setting->name);
        return host_read_value(given);
    }
    int type = sqlite3_value_numeric_type(given);
    if ((type != SQLITE_INTEGER && type != SQLITE_FLOAT) || sqlite3_value_int64(given) < 0)
        error_set(error, "the value must be a number, 0 or more");
    return value_int(sqlite3_value_int64(given));
}

static void perfetto_setting(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct session *session = session_of_call(context);
    struct error error = {0};
    if (!session_check_direct(session, "perfetto_setting", &error)) {
        host_return_error(context, &error);
        return;
    }
    const struct setting *setting = find_setting(host_read_text(arguments[0]), &error);
    struct access access = {session, &session->settings, NULL_VALUE, &error};
    if (setting && count > 1)
        access.value = read_value(setting, arguments[1], &error);
    if (setting && !error.code)
        host_return_value(context, setting->access(&access));
    if (error.code == ERROR_INVALID)
        error_prefix(&error, "perfetto_setting: ");
    if (error.code)
        host_return_error(context, &error);
}

DEFINE_FUNCTION(
    perfetto_setting, .description = "Returns a setting, after changing it if a value is given.",
    .parameters =
        {{"name", "STRING",
          "progress (whether long work shows it on a terminal), locked (from then on "
          "the connection reads no file, runs no script and changes no setting), batch_threads, "
          "load_threads, memory_limit (in bytes, for the whole process), symbol_path (folders "
          "of binaries, with colons between, or on Windows semicolons), cache_dir (where loads "
          "keep snapshots) or "
          "cache_limit."},
         {"value", "ANY", "The new value. 0 or '' restores the default of a count or a path.",
          .optional = true}},
    .returns = "ANY", .direct_only = true, .call = perfetto_setting);
