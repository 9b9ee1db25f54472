#include "ext/attach/attachments.h"

#include "ext/attach/image.h"
#include "ext/sqlite/connection.h"
#include "ext/sqlite/running.h"

enum {
    BUILT_IN_SCHEMAS = 2 /* main and temp */
};

struct pin {
    sqlite3_stmt *statement;
    int64_t first_slot;
    VEC(struct trace *) traces; /* by slot */
};

struct attachments {
    sqlite3 *db;
    void (*on_loss)(void *context);
    void *context;
    VEC(struct schema_file *) slots; /* NULL where free */
    size_t count;
    int64_t first_slot; /* NO_SLOT until it is looked up */
    uint64_t generation;

    size_t open_cursors;
    VEC(struct pin) pins;
    VEC(struct shared_trace *) retired;
};

static void free_retired(struct attachments *set) {
    VEC_FOR_EACH (&set->pins, pin)
        VEC_FREE(&pin->traces);
    VEC_FREE(&set->pins);
    VEC_FOR_EACH (&set->retired, shared)
        shared_trace_close(*shared);
    VEC_FREE(&set->retired);
}

void attachments_open_cursor(struct attachments *set) {
    set->open_cursors++;
}

void attachments_close_cursor(struct attachments *set) {
    if (--set->open_cursors == 0 && (set->retired.count || set->pins.count))
        free_retired(set);
}

/* A statement's address may have been another's, so the latest pin counts. */
static const struct pin *pin_of(const struct attachments *set, sqlite3_stmt *statement) {
    for (size_t i = set->pins.count; statement && i-- > 0;)
        if (set->pins.items[i].statement == statement)
            return running_is_marked(statement) ? &set->pins.items[i] : NULL;
    return NULL;
}

bool attachments_have_pins(const struct attachments *set) {
    return set->pins.count;
}

bool attachments_is_pinned(const struct attachments *set, sqlite3_stmt *statement) {
    return pin_of(set, statement);
}

static void pin_statements(struct attachments *set) {
    for (sqlite3_stmt *statement = NULL; (statement = running_next(set->db, statement));) {
        if (pin_of(set, statement) ||
            !VEC_PUSH(&set->pins, (struct pin){statement, set->first_slot}))
            continue;
        running_mark(statement);
        VEC_FOR_EACH (&set->slots, slot)
            VEC_PUSH(&VEC_LAST(&set->pins)->traces,
                     *slot ? shared_trace_get((*slot)->shared) : NULL);
    }
}

static void retire(struct attachments *set, struct schema_file *schema) {
    if (schema->shared && set->open_cursors) {
        pin_statements(set);
        /* Without the memory to note it, it is better lost than freed under a statement. */
        VEC_PUSH(&set->retired, schema->shared);
    } else {
        shared_trace_close(schema->shared);
    }
    schema->shared = NULL;
    set->generation++;
    set->on_loss(set->context);
}

static int64_t slot_of(const struct attachments *set, const struct schema_file *schema) {
    for (size_t slot = 0; slot < set->slots.count; slot++)
        if (set->slots.items[slot] == schema)
            return (int64_t)slot;
    return NO_SLOT;
}

static void on_close(void *context, struct schema_file *schema) {
    struct attachments *set = context;
    retire(set, schema);
    set->slots.items[slot_of(set, schema)] = NULL;
    set->count--;
    set->first_slot = NO_SLOT;
}

bool attachments_adopt(struct attachments *set, struct schema_file *schema) {
    int64_t slot = slot_of(set, NULL);
    if (slot != NO_SLOT)
        set->slots.items[slot] = schema;
    else if (!VEC_PUSH(&set->slots, schema))
        return false;
    set->count++;
    set->generation++;
    schema->db = set->db;
    schema->on_close = on_close;
    schema->context = set;
    return true;
}

static struct schema_file *schema_named(const struct attachments *set, const char *name) {
    return schema_file_of(schema_file_find(set->db, name));
}

struct attachments *attachments_create(sqlite3 *db, void (*on_loss)(void *context), void *context) {
    struct attachments *set = mem_alloc(1, sizeof *set);
    if (!set)
        return NULL;
    *set = (struct attachments){db, on_loss, context, .first_slot = NO_SLOT};
    /* The VFS serves connections that have yet to load the extension, too. */
    for (int i = 0; sqlite3_db_name(db, i); i++) {
        struct schema_file *schema = schema_named(set, sqlite3_db_name(db, i));
        if (schema)
            attachments_adopt(set, schema);
    }
    return set;
}

void attachments_free(struct attachments *set) {
    if (!set)
        return;
    VEC_FOR_EACH (&set->slots, slot)
        if (*slot)
            (*slot)->on_close = NULL;
    VEC_FREE(&set->slots);
    free_retired(set);
    mem_free(set);
}

int64_t attachments_slot_end(const struct attachments *set) {
    return (int64_t)set->slots.count;
}

size_t attachments_count(const struct attachments *set) {
    return set->count;
}

uint64_t attachments_generation(const struct attachments *set) {
    return set->generation;
}

int64_t attachments_slot_named(const struct attachments *set, const char *name) {
    const struct schema_file *schema = schema_named(set, name);
    return schema ? slot_of(set, schema) : NO_SLOT;
}

const char *attachments_name_of(const struct attachments *set, int64_t slot) {
    const char *name = NULL;
    for (int i = 0; slot >= 0 && (name = sqlite3_db_name(set->db, i)); i++)
        if (attachments_slot_named(set, name) == slot)
            break;
    return name;
}

int64_t attachments_first_slot(struct attachments *set, sqlite3_stmt *pinned) {
    const struct pin *pin = pin_of(set, pinned);
    if (pin && pin->first_slot != NO_SLOT)
        return pin->first_slot;
    for (int i = 0; set->count && set->first_slot == NO_SLOT && sqlite3_db_name(set->db, i); i++)
        set->first_slot = attachments_slot_named(set, sqlite3_db_name(set->db, i));
    return set->first_slot;
}

struct trace *attachments_trace(const struct attachments *set, int64_t slot, sqlite3_stmt *pinned,
                                struct error *error) {
    const struct pin *pin = pin_of(set, pinned);
    if (pin && (uint64_t)slot < pin->traces.count && pin->traces.items[slot])
        return pin->traces.items[slot];
    const struct schema_file *schema =
        (uint64_t)slot < set->slots.count ? set->slots.items[slot] : NULL;
    if (schema && schema->shared)
        return shared_trace_get(schema->shared);
    error_set(error, "%s",
              schema ? schema->failure.message : NO_TRACE ": call perfetto_load(path) first");
    return NULL;
}

static bool is_utf8(sqlite3 *db, struct error *error) {
    sqlite3_stmt *pragma = host_prepare(db, BYTES("PRAGMA encoding"), error);
    if (pragma && host_check(db, sqlite3_step(pragma), error) &&
        !bytes_is(host_read_column(pragma, 0).bytes, "UTF-8"))
        error_set(error, "a trace cannot be attached to a UTF-16 database: open a UTF-8 one, or "
                         "none, and load the trace there");
    sqlite3_finalize(pragma);
    return !error->code;
}

/* An interrupt stops every statement, so it can leave a failed load's empty database attached. */
static void detach_if_blank(sqlite3 *db, const char *name) {
    const char *path = sqlite3_db_filename(db, name);
    if (!path || *path)
        return;
    struct error ignored = {0};
    char *sql = sqlite3_mprintf("SELECT 1 FROM \"%w\".sqlite_schema", name);
    sqlite3_stmt *query = sql ? host_prepare(db, bytes_of(sql), &ignored) : NULL;
    bool is_blank = query && sqlite3_step(query) == SQLITE_DONE;
    sqlite3_finalize(query);
    sqlite3_free(sql);
    sql = is_blank ? sqlite3_mprintf("DETACH %Q", name) : NULL;
    sqlite3_exec(db, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
}

bool attachments_check_name(struct attachments *set, const char *name, struct error *error) {
    sqlite3 *db = set->db;
    if (schema_named(set, name))
        return true;
    detach_if_blank(db, name);
    int count = 0;
    for (; sqlite3_db_name(db, count); count++)
        if (sqlite3_stricmp(sqlite3_db_name(db, count), name) == 0)
            return error_set(error, "'%s' is a database, not a trace: choose another name", name);
    int limit = sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, -1);
    if (count - BUILT_IN_SCHEMAS >= limit)
        return error_set(error,
                         "SQLite attaches at most %d databases: DETACH one, or query many traces "
                         "with perfetto_batch",
                         limit);
    return is_utf8(db, error);
}

static bool install_image(struct attachments *set, const char *name, const struct names *names,
                          struct schema_file **schema, struct error *error) {
    sqlite3_int64 size;
    unsigned char *image = image_build(names, &size, error);
    return image && schema_file_install(schema, set->db, name, image, size, error);
}

static struct schema_file *attach_empty(struct attachments *set, const char *name,
                                        const struct names *names, struct error *error) {
    char *quoted = sqlite3_mprintf("%Q", name);
    struct schema_file *schema = NULL;
    if (quoted && host_execute(set->db, error, "ATTACH ':memory:' AS %s", quoted) &&
        !(install_image(set, name, names, &schema, error) && attachments_adopt(set, schema))) {
        schema = NULL;
        error_set_memory(error);
        host_execute(set->db, error, "DETACH %s", quoted);
    }
    if (!quoted)
        error_set_memory(error);
    sqlite3_free(quoted);
    return schema;
}

bool attachments_put(struct attachments *set, const char *name, struct shared_trace *shared,
                     const struct names *names, struct error *error) {
    struct schema_file *schema = schema_named(set, name);
    if (!VEC_RESERVE(&set->retired, set->retired.count + 1))
        error_set_memory(error);
    else if (!schema)
        schema = attach_empty(set, name, names, error);
    if (!schema || error->code) {
        shared_trace_close(shared);
        return false;
    }
    retire(set, schema);
    schema->shared = shared;
    return true;
}

void attachments_unload(struct attachments *set, const char *name) {
    retire(set, schema_named(set, name));
}

/* SQLite 3.40 crashes if a file goes while a statement is using it. */
bool attachments_are_idle(struct attachments *set, struct error *error) {
    bool idle = !set->open_cursors;
    const char *name;
    for (int i = 0; idle && (name = sqlite3_db_name(set->db, i)); i++)
        idle = !schema_named(set, name) || sqlite3_txn_state(set->db, name) == SQLITE_TXN_NONE;
    return idle || error_set(error, "a statement or a transaction is using a trace; end it first");
}

bool attachments_refresh(struct attachments *set, const struct names *names, struct error *error) {
    const char *name;
    for (int i = 0; !error->code && (name = sqlite3_db_name(set->db, i)); i++) {
        struct schema_file *schema = schema_named(set, name);
        if (schema)
            install_image(set, name, names, &schema, error);
    }
    connection_expire_statements(set->db);
    return !error->code;
}
