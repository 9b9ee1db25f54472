#include "ext/attach/attachment.h"

#include <sys/stat.h>

#include "ext/attach/image.h"
#include "ext/library/routine.h"
#include "ext/progress.h"

enum {
    BUILT_IN_SCHEMAS = 2 /* main and temp */
};

static void attachment_free(struct attachment *attachment) {
    shared_trace_close(attachment->shared);
    trace_release(attachment->stand_in);
    mem_free(attachment->unread_path);
    mem_free(attachment);
}

void attachments_free_retired(struct session *session) {
    while (session->retired) {
        struct attachment *attachment = session->retired;
        session->retired = attachment->next_retired;
        attachment_free(attachment);
    }
}

static void retire(struct session *session, struct attachment *attachment) {
    session->generation++;
    session->first = NULL;
    routine_drop_idle(session);
    attachment->next_retired = session->retired;
    session->retired = attachment;
    if (!session->open_cursors)
        attachments_free_retired(session);
}

static int close_file(sqlite3_file *file) {
    struct attachment *attachment = attachment_of_file(file);
    struct session *session = attachment->session;
    file->pMethods = attachment->inner;
    if (session) {
        session->slots.items[attachment->slot] = NULL;
        retire(session, attachment);
    } else {
        attachment_free(attachment);
    }
    return file->pMethods->xClose(file);
}

static void wrap(struct attachment *attachment, sqlite3_file *file) {
    attachment->inner = file->pMethods;
    attachment->methods = *file->pMethods;
    attachment->methods.xClose = close_file;
    file->pMethods = &attachment->methods;
}

struct attachment *attachment_wrap(sqlite3_file *file) {
    struct attachment *attachment = mem_zalloc(1, sizeof *attachment);
    if (attachment)
        wrap(attachment, file);
    return attachment;
}

void attachments_forget(struct session *session) {
    VEC_FOR_EACH (&session->slots, slot)
        if (*slot)
            (*slot)->session = NULL;
    VEC_FREE(&session->slots);
    attachments_free_retired(session);
}

static struct shared_trace *open_for(struct session *session, struct load_request request,
                                     struct error *error) {
    if (!session)
        return shared_trace_open(&request, error);
    if (session->is_locked && !session_check_direct(session, "ATTACH", error))
        return NULL;
    struct load_progress progress;
    load_progress_start(&progress, session, &request);
    struct shared_trace *shared = shared_trace_open(&request, error);
    progress_end(&progress.line);
    return shared;
}

bool attachment_join(struct attachment *attachment, struct session *session) {
    if (attachment->unread_path) {
        attachment->shared =
            open_for(session, (struct load_request){attachment->unread_path}, &attachment->failure);
        mem_free(attachment->unread_path);
        attachment->unread_path = NULL;
    }
    if (!session || attachment->session)
        return attachment->session == session;
    size_t slot = 0;
    while (slot < session->slots.count && session->slots.items[slot])
        slot++;
    if (!VEC_EXTEND(&session->slots, slot + 1))
        return false;
    session->slots.items[slot] = attachment;
    session->generation++;
    attachment->session = session;
    attachment->slot = (int64_t)slot;
    return true;
}

static sqlite3_file *file_of(const struct session *session, const char *schema) {
    sqlite3_file *file = NULL;
    sqlite3_file_control(session->host.db, schema, SQLITE_FCNTL_FILE_POINTER, &file);
    return file;
}

/* NULL if the schema is not a trace. */
static struct attachment *attachment_named(struct session *session, const char *schema) {
    sqlite3_file *file = file_of(session, schema);
    if (!file || !file->pMethods || file->pMethods->xClose != close_file)
        return NULL;
    struct attachment *attachment = attachment_of_file(file);
    return attachment_join(attachment, session) ? attachment : NULL;
}

static struct attachment *first_attachment(struct session *session) {
    for (int i = 0; !session->first && sqlite3_db_name(session->host.db, i); i++)
        session->first = attachment_named(session, sqlite3_db_name(session->host.db, i));
    return session->first;
}

struct trace *attached_trace(struct session *session, const char *schema, int64_t *slot,
                             struct error *error) {
    *slot = 0;
    if (session->only_trace)
        return session->only_trace;
    const struct attachment *attachment =
        schema ? attachment_named(session, schema) : first_attachment(session);
    if (attachment && attachment->shared) {
        *slot = attachment->slot;
        return shared_trace_get(attachment->shared);
    }
    if (attachment)
        error_set(error, "%s", attachment->failure.message);
    else if (schema)
        error_set(error, "no trace is attached as '%s': call perfetto_load(path, '%s')", schema,
                  schema);
    else
        error_set(error, "no trace is attached: call perfetto_load(path) first");
    return NULL;
}

struct trace *attached_trace_or_stand_in(struct session *session, const char *schema,
                                         struct error *error) {
    const struct attachment *first = schema ? NULL : first_attachment(session);
    int64_t slot;
    return first && !first->shared && first->stand_in
               ? first->stand_in
               : attached_trace(session, schema, &slot, error);
}

struct trace *attached_trace_in_slot(struct session *session, int64_t slot) {
    if (session_is_private(session))
        return session->only_trace;
    const struct attachment *attachment =
        (uint64_t)slot < session->slots.count ? session->slots.items[slot] : NULL;
    return attachment ? shared_trace_get(attachment->shared) : NULL;
}

/* The copy is resizeable, because a read-only one would break the user's BEGIN IMMEDIATE. */
static bool install_image(struct session *session, const char *schema, struct error *error) {
    sqlite3 *db = session->host.db;
    sqlite3_int64 size;
    unsigned char *image = image_build(session, &size, error);
    unsigned flags = SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE;
    return image &&
           host_check(db, sqlite3_deserialize(db, schema, image, size, size, flags), error);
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

/* Checked before the load, which may be long. */
static bool can_attach(sqlite3 *db, const char *name, struct error *error) {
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

static struct attachment *attach_empty(struct session *session, const char *name,
                                       struct error *error) {
    sqlite3 *db = session->host.db;
    char *quoted = sqlite3_mprintf("%Q", name);
    struct attachment *attachment = NULL;
    if (quoted && host_execute(db, error, "ATTACH ':memory:' AS %s", quoted)) {
        if (install_image(session, name, error))
            attachment = attachment_wrap(file_of(session, name));
        if (!attachment || !attachment_join(attachment, session)) {
            attachment = NULL;
            error_set_memory(error);
            host_execute(db, error, "DETACH %s", quoted);
        }
    }
    if (!quoted)
        error_set_memory(error);
    sqlite3_free(quoted);
    return attachment;
}

/* People run scripts that need no trace on an empty file, because trace_processor wants some file.
 * So where no trace is at stake, the error waits for the first read of a table. */
static bool attach_stand_in(struct session *session, const char *name, const char *path,
                            struct error *error) {
    struct stat file;
    if (!path || first_attachment(session) || error->code != ERROR_INVALID ||
        stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size)
        return false;
    struct error failure = *error;
    error->code = ERROR_NONE;
    struct attachment *attachment = attach_empty(session, name, error);
    if (!attachment)
        return false;
    attachment->failure = failure;
    if ((attachment->stand_in = trace_create()))
        trace_finish_bounds(attachment->stand_in);
    return true;
}

bool attachment_load(struct session *session, const char *name, struct load_request request,
                     struct error *error) {
    struct attachment *attachment = attachment_named(session, name);
    if (!attachment && !can_attach(session->host.db, name, error))
        return false;
    /* It carries the new trace in, and the old one out. */
    struct attachment *carrier = mem_zalloc(1, sizeof *carrier);
    if (!carrier)
        return error_set_memory(error);
    carrier->shared = open_for(session, request, error);
    if (carrier->shared && !attachment)
        attachment = attach_empty(session, name, error);
    if (!carrier->shared || !attachment) {
        attachment_free(carrier);
        return attach_stand_in(session, name, request.path, error);
    }
    struct shared_trace *old = attachment->shared;
    attachment->shared = carrier->shared;
    carrier->shared = old;
    retire(session, carrier);
    return true;
}

void attachment_unload(struct session *session, const char *name) {
    struct attachment *attachment = attachment_named(session, name);
    session->generation++;
    routine_drop_idle(session);
    shared_trace_close(attachment->shared);
    attachment->shared = NULL;
}

/* SQLite 3.40 crashes if a file goes while a statement is using it. */
bool attachments_are_idle(struct session *session, struct error *error) {
    sqlite3 *db = session->host.db;
    bool idle = !session->open_cursors;
    for (int i = 0; idle && sqlite3_db_name(db, i); i++)
        idle = !attachment_named(session, sqlite3_db_name(db, i)) ||
               sqlite3_txn_state(db, sqlite3_db_name(db, i)) == SQLITE_TXN_NONE;
    return idle || error_set(error, "a statement or a transaction is using a trace; end it first");
}

bool attachments_refresh(struct session *session, struct error *error) {
    sqlite3 *db = session->host.db;
    for (int i = 0; !error->code && sqlite3_db_name(db, i); i++) {
        const char *schema = sqlite3_db_name(db, i);
        struct attachment *attachment = attachment_named(session, schema);
        if (!attachment)
            continue;
        file_of(session, schema)->pMethods = attachment->inner;
        install_image(session, schema, error);
        sqlite3_file *file = file_of(session, schema);
        if (file && file->pMethods) {
            wrap(attachment, file);
        } else {
            session->slots.items[attachment->slot] = NULL;
            retire(session, attachment);
        }
    }
    session_expire_statements(session);
    return !error->code;
}
