#include "ext/batch/workers.h"

#include "base/cores.h"
#include "base/monotonic.h"
#include "ext/attach/attachment.h"
#include "ext/install.h"
#include "ext/library/private_db.h"
#include "ext/library/user_modules.h"
#include "ext/progress.h"
#include "ext/script/objects.h"
#include "ext/script/script.h"

#define SCHEMA "trace"

struct outcome {
    struct table *rows;
    char *failure;
    atomic_bool is_ready;
};

struct pool {
    const struct batch_job *job;
    struct outcome *outcomes; /* by path */
    atomic_size_t claimed, finished;
    atomic_bool stopped;
};

static bool is_stopped(void *context) {
    const struct pool *pool = context;
    return atomic_load_explicit(&pool->stopped, memory_order_relaxed);
}

/* A worker keeps its connection from file to file. Setting one up costs more than a small trace
 * does, and workers cannot do it side by side: SQLite takes one lock for every allocation. */
struct worker {
    struct pool *pool;
    struct interrupt interrupt;
    sqlite3 *db;
    struct session *session; /* NULL until a file needs it */
};

static void disconnect(struct worker *worker) {
    sqlite3_close(worker->db);
    worker->db = NULL;
    worker->session = NULL;
}

static bool connect_worker(struct worker *worker, struct error *error) {
    const struct user_library *modules = &worker->pool->job->session->user;
    worker->db = private_db_open(error);
    struct session *session = worker->session = worker->db ? install(worker->db, error) : NULL;
    if (!session)
        return false;
    session->serves_batch = session->hides_progress = true;
    private_db_obey(session, worker->interrupt);
    return !modules->folders.count ||
           user_modules_read(session, modules->folders.items, modules->folders.count, error);
}

static struct table *query_file(struct worker *worker, const char *path, struct error *error) {
    int64_t slot;
    bool loaded = (worker->session || connect_worker(worker, error)) &&
                  attachment_load(worker->session, SCHEMA, (struct load_request){path}, error) &&
                  attached_trace(worker->session, NULL, &slot, error);
    return loaded ? script_run(worker->session, worker->pool->job->script, error) : NULL;
}

/* False unless the connection is now as good as new. */
static bool forget_file(struct session *session) {
    struct error error = {0};
    if (session->is_altered || !objects_drop_all(session, &error))
        return false;
    attachment_unload(session, SCHEMA);
    return true;
}

static void work_on(struct worker *worker, size_t position) {
    struct pool *pool = worker->pool;
    struct outcome *outcome = &pool->outcomes[position];
    struct error error = {0};
    outcome->rows = query_file(worker, pool->job->paths[position], &error);
    if (!outcome->rows || !forget_file(worker->session))
        disconnect(worker);
    if (!outcome->rows)
        outcome->failure = bytes_copy(bytes_of(error.message));
    pool->finished++;
    outcome->is_ready = true;
}

static void *keep_working(void *context) {
    struct pool *pool = context;
    struct worker worker = {pool, {is_stopped, pool}};
    for (size_t next; !is_stopped(pool) && (next = pool->claimed++) < pool->job->count;)
        work_on(&worker, next);
    disconnect(&worker);
    return NULL;
}

/* A host may have built or configured SQLite without its locks. Then no connection has one. */
static bool sqlite_allows_threads(void) {
    sqlite3 *db = NULL;
    bool allows = sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_FULLMUTEX,
                                  NULL) == SQLITE_OK &&
                  sqlite3_db_mutex(db);
    sqlite3_close(db);
    return allows;
}

/* With no workers, the calling thread does their work. */
static void gather(struct pool *pool, bool has_workers, struct error *error) {
    const struct batch_job *job = pool->job;
    const struct interrupt *interrupt = &job->session->host.interrupt;
    struct worker caller = {pool, *interrupt};
    struct progress progress = progress_start(job->session);
    for (size_t next = 0; next < job->count && interrupt_poll(interrupt, error);) {
        struct outcome *outcome = &pool->outcomes[next];
        progress_show(&progress, "Batch: %zu of %zu traces", (size_t)pool->finished, job->count);
        if (outcome->is_ready) {
            job->take(job->context, job->paths[next++], outcome->rows,
                      outcome->failure ? outcome->failure : "out of memory");
            table_release(outcome->rows);
            outcome->rows = NULL;
        } else if (has_workers) {
            nap();
        } else {
            work_on(&caller, next);
        }
    }
    progress_end(&progress);
    disconnect(&caller);
}

void workers_run(const struct batch_job *job, struct error *error) {
    size_t wanted = job->session->batch_threads ? job->session->batch_threads : cores_available();
    wanted = sqlite_allows_threads() ? min_size(wanted, job->count) : 0;
    struct pool pool = {job, mem_zalloc(job->count, sizeof(struct outcome))};
    pthread_t *threads = mem_alloc(wanted, sizeof *threads);
    size_t started = 0;
    if (pool.outcomes && threads) {
        while (started < wanted && cores_start_thread(&threads[started], keep_working, &pool))
            started++;
        gather(&pool, started > 0, error);
    } else {
        error_set_memory(error);
    }
    pool.stopped = true;
    while (started)
        pthread_join(threads[--started], NULL);
    for (size_t i = 0; pool.outcomes && i < job->count; i++) {
        table_release(pool.outcomes[i].rows);
        mem_free(pool.outcomes[i].failure);
    }
    mem_free(pool.outcomes);
    mem_free(threads);
}
