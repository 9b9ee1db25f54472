#include "ext/attach/scope.h"

#include <limits.h>

#include "ext/sqlite/running.h"

enum {
    MOST_KNOWN_STATEMENTS = 32
};

struct known_statement {
    char *sql;
    struct statement_reads reads;
};

struct scope {
    sqlite3 *db;
    struct attachments *attachments;
    const struct names *names;
    struct scope_frame *frame;

    bool is_confined;
    struct trace *only_trace;

    VEC(struct known_statement) known;
    uint64_t plans;     /* a view that is redefined shows in a new plan */
    uint64_t known_age; /* of all that `known` depends on */
};

struct scope *scope_create(sqlite3 *db, struct attachments *attachments,
                           const struct names *names) {
    struct scope *scope = mem_alloc(1, sizeof *scope);
    if (scope)
        *scope = (struct scope){db, attachments, names};
    return scope;
}

static void forget_statements(struct scope *scope) {
    VEC_FOR_EACH (&scope->known, known) {
        mem_free(known->sql);
        statement_reads_free(&known->reads);
    }
    VEC_FREE(&scope->known);
}

void scope_free(struct scope *scope) {
    if (!scope)
        return;
    forget_statements(scope);
    trace_release(scope->only_trace);
    mem_free(scope);
}

void scope_confine(struct scope *scope, struct trace *trace) {
    scope->is_confined = true;
    scope->only_trace = trace_retain(trace);
}

void scope_note_plan(struct scope *scope) {
    scope->plans++;
}

static uint64_t generation(const struct scope *scope) {
    return attachments_generation(scope->attachments) + names_generation(scope->names);
}

/* It lasts until the next call. `statement` may be NULL. */
static const struct statement_reads *reads_of(struct scope *scope, sqlite3_stmt *statement) {
    static const struct statement_reads nothing = {NO_SLOT, NO_SLOT};
    const char *sql = statement ? sqlite3_sql(statement) : NULL;
    if (!sql)
        return &nothing;
    uint64_t age = scope->plans + generation(scope);
    if (age != scope->known_age || scope->known.count > MOST_KNOWN_STATEMENTS)
        forget_statements(scope);
    scope->known_age = age;
    VEC_FOR_EACH (&scope->known, known)
        if (strcmp(known->sql, sql) == 0)
            return &known->reads;
    unsigned failures = mem_failures();
    struct known_statement known = {bytes_copy(bytes_of(sql))};
    statement_reads_find(scope->db, scope->attachments, scope->names, bytes_of(sql), &known.reads);
    if (mem_failures() == failures && VEC_PUSH(&scope->known, known))
        return &VEC_LAST(&scope->known)->reads;
    mem_free(known.sql);
    statement_reads_free(&known.reads);
    return &nothing;
}

bool scope_is_simple(const struct scope *scope) {
    return attachments_count(scope->attachments) < 2 && !attachments_have_pins(scope->attachments);
}

static bool reads_traces(struct scope *scope, sqlite3_stmt *statement) {
    const struct statement_reads *reads = reads_of(scope, statement);
    return reads->slot != NO_SLOT || reads->slot_of_scripts != NO_SLOT || reads->names_first ||
           reads->calls.size;
}

static bool is_caller(const struct scope *scope, const sqlite3_stmt *statement) {
    for (const struct scope_frame *frame = scope->frame; frame; frame = frame->outer)
        if (frame->caller == statement)
            return true;
    return false;
}

struct caller {
    sqlite3_stmt *statement; /* NULL if it reads no trace, or is unsure */
    bool is_unsure;
};

/* A cursor and an aggregate's final call have no statement to hand, so it is found by elimination.
 */
static struct caller find_caller(struct scope *scope, sqlite3_context *context) {
    struct caller caller = {context ? running_caller(context) : NULL};
    if (caller.statement)
        return caller;
    for (sqlite3_stmt *at = NULL; (at = running_next(scope->db, at));) {
        if (is_caller(scope, at) || !reads_traces(scope, at))
            continue;
        if (running_is_certain(at))
            return (struct caller){at};
        caller.is_unsure |= caller.statement != NULL;
        caller.statement = at;
    }
    return caller.is_unsure ? (struct caller){NULL, true} : caller;
}

/* The statement whose pin counts: this one, or one that it runs for. NULL if none is pinned. */
static sqlite3_stmt *find_pinned(struct scope *scope, sqlite3_stmt *statement) {
    const struct attachments *attachments = scope->attachments;
    if (!attachments_have_pins(attachments))
        return NULL;
    if (attachments_is_pinned(attachments, statement))
        return statement;
    for (const struct scope_frame *at = scope->frame; at && !at->is_script; at = at->outer)
        if (attachments_is_pinned(attachments, at->caller))
            return at->caller;
    for (sqlite3_stmt *at = NULL; (at = running_next(scope->db, at));)
        if (running_is_certain(at) && attachments_is_pinned(attachments, at) &&
            reads_traces(scope, at))
            return at;
    return NULL;
}

static int64_t slot_read(const struct scope *scope, const struct statement_reads *reads,
                         sqlite3_stmt *pinned) {
    if (reads->names_first)
        return slot_join(reads->slot, attachments_first_slot(scope->attachments, pinned));
    if (reads->slot != NO_SLOT)
        return reads->slot;
    int64_t slot = reads->slot_of_scripts;
    return slot < 0 || attachments_name_of(scope->attachments, slot) ? slot : NO_SLOT;
}

/* What the callers say, unless `slot` is decided already. NO_SLOT if nothing decides. */
static int64_t slot_inherited(struct scope *scope, int64_t slot) {
    for (const struct scope_frame *at = scope->frame; at && slot == NO_SLOT; at = at->outer) {
        if (at->is_script)
            return at->slot;
        slot = slot_read(scope, reads_of(scope, at->caller), at->caller);
    }
    return slot;
}

static int64_t slot_meant(struct scope *scope, sqlite3_stmt *statement) {
    sqlite3_stmt *pinned = find_pinned(scope, statement);
    return slot_inherited(scope, slot_read(scope, reads_of(scope, statement), pinned));
}

static struct trace *confined_trace(const struct scope *scope, struct error *error) {
    if (!scope->only_trace)
        error_set(error, NO_TRACE ": call perfetto_load(path) first");
    return scope->only_trace;
}

static bool find_slot(const struct scope *scope, const char *name, int64_t *slot,
                      struct error *error) {
    *slot = name ? attachments_slot_named(scope->attachments, name) : NO_SLOT;
    return !name || *slot != NO_SLOT ||
           error_set(error, NO_TRACE " as '%s': call perfetto_load(path, '%s')", name, name);
}

/* NO_SLOT means the first. */
static bool choose_slot(struct scope *scope, int64_t slot, sqlite3_stmt *statement,
                        struct chosen_trace *chosen, struct error *error) {
    sqlite3_stmt *pinned = find_pinned(scope, statement);
    chosen->slot = slot == NO_SLOT ? attachments_first_slot(scope->attachments, pinned) : slot;
    chosen->trace = attachments_trace(scope->attachments, chosen->slot, pinned, error);
    return chosen->trace;
}

struct trace *scope_trace_of_call(struct scope *scope, sqlite3_context *context, const char **name,
                                  bool wants_name, struct error *error) {
    if (scope->is_confined) {
        *name = "main";
        return confined_trace(scope, error);
    }
    int64_t slot;
    if (!find_slot(scope, *name, &slot, error))
        return NULL;
    struct caller caller = {0};
    if (!scope_is_simple(scope))
        caller = find_caller(scope, context);
    if (!*name && !scope_is_simple(scope))
        slot = caller.is_unsure ? SEVERAL_SLOTS : slot_meant(scope, caller.statement);
    struct chosen_trace chosen = {0};
    if (slot == SEVERAL_SLOTS)
        error_set(error, SEVERAL_TRACES);
    else if (choose_slot(scope, slot, caller.statement, &chosen, error) && wants_name && !*name)
        *name = attachments_name_of(scope->attachments, chosen.slot);
    return chosen.trace;
}

struct trace *scope_trace_in_slot(struct scope *scope, sqlite3_context *context, int64_t slot) {
    if (scope->is_confined)
        return scope->only_trace;
    struct error absence;
    absence.code = ERROR_NONE;
    sqlite3_stmt *pinned = attachments_have_pins(scope->attachments)
                               ? find_pinned(scope, find_caller(scope, context).statement)
                               : NULL;
    return attachments_trace(scope->attachments, slot, pinned, &absence);
}

uint64_t scope_age_of_call(struct scope *scope, sqlite3_context *context) {
    sqlite3_stmt *caller = scope_is_simple(scope) ? NULL : find_caller(scope, context).statement;
    if (find_pinned(scope, caller))
        return 0;
    int64_t slot = slot_meant(scope, caller);
    return (generation(scope) + 1) << CHAR_BIT | (uint8_t)slot;
}

bool scope_choose(struct scope *scope, const char *schema, const char *function,
                  struct chosen_trace *chosen, struct error *error) {
    if (scope->is_confined)
        return (chosen->trace = confined_trace(scope, error));
    bool looks = attachments_have_pins(scope->attachments) || (function && !scope_is_simple(scope));
    struct caller caller = looks ? find_caller(scope, NULL) : (struct caller){0};
    if (chosen->trace && (!looks || caller.is_unsure))
        return true;
    int64_t slot;
    if (!find_slot(scope, schema, &slot, error))
        return false;
    /* An unqualified call finds the first trace's table. */
    bool may_follow = function && !scope_is_simple(scope) &&
                      (!schema || slot == attachments_first_slot(scope->attachments, NULL));
    if (caller.is_unsure && (may_follow || attachments_have_pins(scope->attachments)))
        return error_set(error, "cannot tell which trace is meant: several statements that read "
                                "traces are under way; finish one first");
    const struct statement_reads *reads = reads_of(scope, caller.statement);
    if (may_follow && statement_reads_calls(reads, function)) {
        int64_t meant = slot_meant(scope, caller.statement);
        slot = meant == NO_SLOT ? slot : meant;
    }
    if (slot == SEVERAL_SLOTS)
        return error_set(error, "%s: " SEVERAL_TRACES ": name one, as in %s.%s(...)", function,
                         attachments_name_of(scope->attachments,
                                             attachments_first_slot(scope->attachments, NULL)),
                         function);
    return choose_slot(scope, slot, caller.statement, chosen, error);
}

struct trace *scope_guess(struct scope *scope, const char *schema) {
    if (scope->is_confined)
        return scope->only_trace;
    struct error absence;
    absence.code = ERROR_NONE;
    int64_t slot = schema ? attachments_slot_named(scope->attachments, schema)
                          : attachments_first_slot(scope->attachments, NULL);
    return attachments_trace(scope->attachments, slot, NULL, &absence);
}

bool scope_check_qualifiers(struct scope *scope, struct error *error) {
    for (sqlite3_stmt *at = NULL; !scope->is_confined && (at = running_next(scope->db, at));) {
        struct bytes name = buffer_bytes(&reads_of(scope, at)->false_name);
        if (name.size)
            return error_set(error, "no such table: %.*s", BYTES_FORMAT(name));
    }
    return true;
}

unsigned scope_traits(struct scope *scope) {
    unsigned traits = 0;
    for (sqlite3_stmt *at = NULL; (at = running_next(scope->db, at));)
        traits |= reads_of(scope, at)->traits;
    return traits;
}

int64_t scope_slot_of_sql(struct scope *scope, struct bytes sql) {
    int64_t first = attachments_first_slot(scope->attachments, NULL);
    if (attachments_count(scope->attachments) < 2)
        return first;
    struct statement_reads reads;
    statement_reads_find(scope->db, scope->attachments, scope->names, sql, &reads);
    int64_t slot = slot_inherited(scope, slot_read(scope, &reads, NULL));
    if (slot == NO_SLOT && reads.calls.size)
        slot = first;
    statement_reads_free(&reads);
    return slot;
}

void scope_enter_call(struct scope *scope, struct scope_frame *frame, sqlite3_context *context) {
    sqlite3_stmt *caller = scope_is_simple(scope) ? NULL : find_caller(scope, context).statement;
    *frame = (struct scope_frame){scope->frame, caller, false, NO_SLOT};
    scope->frame = frame;
}

void scope_enter_script(struct scope *scope, struct scope_frame *frame, int64_t slot) {
    slot = slot == NO_SLOT ? scope_slot_of_script(scope) : slot;
    *frame = (struct scope_frame){scope->frame, NULL, true, slot};
    scope->frame = frame;
}

void scope_leave(struct scope *scope) {
    scope->frame = scope->frame->outer;
}

bool scope_is_in_call(const struct scope *scope) {
    return scope->frame && !scope->frame->is_script;
}

int64_t scope_slot_of_script(const struct scope *scope) {
    for (const struct scope_frame *frame = scope->frame; frame; frame = frame->outer)
        if (frame->is_script)
            return frame->slot;
    return NO_SLOT;
}
