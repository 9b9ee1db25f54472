#include "ext/batch/workers.h"

#include "base/os.h"
#include "base/pool.h"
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

struct shared_work {
    const struct batch_job *job;
    struct outcome *outcomes; /* by path */
    atomic_size_t claimed, finished;
    atomic_bool stopped;
    pthread_mutex_t lock;
    pthread_cond_t outcome_ready;
};

static bool is_stopped(void *context) {
    const struct shared_work *work = context;
    return atomic_load_explicit(&work->stopped, memory_order_relaxed);
}

/* A worker keeps its connection from file to file. Setting one up costs more than a small trace
 * does, and workers cannot do it side by side: SQLite takes one lock for every allocation. */
struct worker {
    struct shared_work *work;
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
    const struct user_library *modules = &worker->work->job->session->user;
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
    return loaded ? script_run(worker->session, worker->work->job->script, error) : NULL;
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
    struct shared_work *work = worker->work;
    struct outcome *outcome = &work->outcomes[position];
    struct error error = {0};
    outcome->rows = query_file(worker, work->job->paths[position], &error);
    if (!outcome->rows || !forget_file(worker->session))
        disconnect(worker);
    if (!outcome->rows)
        outcome->failure = bytes_copy(bytes_of(error.message));
    work->finished++;
    pthread_mutex_lock(&work->lock);
    outcome->is_ready = true;
    pthread_cond_signal(&work->outcome_ready);
    pthread_mutex_unlock(&work->lock);
}

static void keep_working(void *context, size_t unused) {
    (void)unused;
    struct shared_work *work = context;
    struct worker worker = {work, {is_stopped, work}};
    for (size_t next; !is_stopped(work) && (next = work->claimed++) < work->job->count;)
        work_on(&worker, next);
    disconnect(&worker);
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
static void gather(struct shared_work *work, bool has_workers, struct error *error) {
    const struct batch_job *job = work->job;
    const struct interrupt *interrupt = &job->session->host.interrupt;
    struct worker caller = {work, *interrupt};
    struct progress progress = progress_start(job->session);
    for (size_t next = 0; next < job->count && interrupt_poll(interrupt, error);) {
        struct outcome *outcome = &work->outcomes[next];
        progress_show(&progress, "Batch: %zu of %zu traces", (size_t)work->finished, job->count);
        if (outcome->is_ready) {
            job->take(job->context, job->paths[next++], outcome->rows,
                      outcome->failure ? outcome->failure : "out of memory");
            table_release(outcome->rows);
            outcome->rows = NULL;
        } else if (has_workers) {
            pthread_mutex_lock(&work->lock);
            if (!outcome->is_ready)
                os_wait_at_most(&work->outcome_ready, &work->lock, INTERRUPT_POLL_NS);
            pthread_mutex_unlock(&work->lock);
        } else {
            work_on(&caller, next);
        }
    }
    progress_end(&progress);
    disconnect(&caller);
}

void workers_run(const struct batch_job *job, struct error *error) {
    size_t wanted = job->session->batch_threads ? job->session->batch_threads : os_core_count();
    wanted = sqlite_allows_threads() ? min_size(wanted, job->count) : 0;
    struct shared_work work = {job, mem_zalloc(job->count, sizeof(struct outcome)),
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .outcome_ready = PTHREAD_COND_INITIALIZER};
    struct job *workers = mem_zalloc(wanted, sizeof *workers);
    struct pool pool;
    pool_init(&pool, wanted);
    if (work.outcomes && workers) {
        bool has_workers = false;
        for (size_t i = 0; i < wanted; i++) {
            workers[i] = (struct job){keep_working, &work};
            has_workers = pool_submit(&pool, &workers[i]);
        }
        gather(&work, has_workers, error);
        work.stopped = true;
        for (size_t i = 0; i < wanted; i++)
            pool_wait(&pool, &workers[i]);
    } else {
        error_set_memory(error);
    }
    pool_free(&pool);
    for (size_t i = 0; work.outcomes && i < job->count; i++) {
        table_release(work.outcomes[i].rows);
        mem_free(work.outcomes[i].failure);
    }
    mem_free(work.outcomes);
    mem_free(workers);
}
