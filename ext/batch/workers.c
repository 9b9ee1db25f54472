#include "ext/batch/workers.h"

#include "base/os.h"
#include "base/pool.h"
#include "ext/load/load.h"
#include "ext/load/progress.h"
#include "ext/script/objects.h"
#include "ext/script/script.h"
#include "ext/script/user_modules.h"
#include "ext/sqlite/connection.h"

#define SCHEMA "trace"
#define EMPTY_TRACE BYTES("{\"traceEvents\":[]}")

struct file_work {
    struct outcome outcome;
    atomic_bool is_ready;
};

struct shared_work {
    const struct batch_job *job;
    struct file_work *files; /* by path */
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
    const struct session *user = worker->work->job->session;
    const struct user_library *modules = names_modules(user->names);
    worker->db = connection_open_private(error);
    struct session *session = worker->session =
        worker->db ? user->assembler->install(worker->db, NULL, error) : NULL;
    if (!session ||
        !(settings_copy(&session->settings, &user->settings) || error_set_memory(error)))
        return false;
    session->settings.serves_batch = session->settings.hides_progress = true;
    session_obey(session, worker->interrupt);
    return !modules->folders.count ||
           user_modules_read(session, modules->folders.items, modules->folders.count, error);
}

/* Says so if the load stopped before the end of the file, or skipped a stretch of it. */
static void check_whole(sqlite3 *db, struct outcome *outcome, struct error *error) {
    static const char *const causes[] = {NULL,
                                         "it is damaged, so its rows are of only a part of it",
                                         "it is cut short, so its rows are of only a part of it"};
    int64_t cause =
        connection_ask(db,
                       "SELECT max(1 + (name = 'trace_truncated')) FROM stats"
                       " WHERE name IN ('trace_truncated', 'trace_corrupt') AND value > 0",
                       NULL, error);
    if (cause && !(outcome->failure = bytes_copy(bytes_of(causes[cause]))))
        error_set_memory(error);
}

static void query_file(struct worker *worker, const char *path, struct outcome *outcome,
                       struct error *error) {
    struct script script = {worker->work->job->script, NO_SLOT};
    struct load_request request = {path, path ? NO_BYTES : EMPTY_TRACE};
    if (!worker->session && !connect_worker(worker, error))
        return;
    outcome->was_loaded = load_and_attach(worker->session, SCHEMA, request, error);
    if (outcome->was_loaded)
        check_whole(worker->db, outcome, error);
    if (!error->code && script_run(worker->session, &script, error))
        outcome->rows = script_last_rows(&script, error);
    script_free(&script);
}

/* False unless the connection is now as good as new. */
static bool forget_file(struct session *session) {
    struct error error = {0};
    if (session_is_altered(session) || !objects_drop_all(session, &error))
        return false;
    attachments_unload(session->attachments, SCHEMA);
    return true;
}

static void work_on(struct worker *worker, size_t position) {
    struct shared_work *work = worker->work;
    struct outcome *outcome = &work->files[position].outcome;
    struct error error = {0};
    query_file(worker, work->job->paths[position], outcome, &error);
    if (!outcome->rows || !worker->session || !forget_file(worker->session))
        disconnect(worker);
    if (!outcome->rows) {
        mem_free(outcome->failure);
        outcome->failure = bytes_copy(bytes_of(error.message));
    }
    work->finished++;
    pthread_mutex_lock(&work->lock);
    work->files[position].is_ready = true;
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

/* With no workers, the calling thread does their work. */
static void gather(struct shared_work *work, bool has_workers, struct error *error) {
    const struct batch_job *job = work->job;
    const struct interrupt *interrupt = &job->session->host.interrupt;
    struct worker caller = {work, *interrupt};
    struct progress progress = progress_start(job->session);
    for (size_t next = 0; next < job->count && interrupt_poll(interrupt, error);) {
        struct file_work *file = &work->files[next];
        progress_show(&progress, "Batch: %zu of %zu traces", (size_t)work->finished, job->count);
        if (file->is_ready) {
            job->take(job->context, job->paths[next++], &file->outcome);
            table_release(file->outcome.rows);
            file->outcome.rows = NULL;
        } else if (has_workers) {
            pthread_mutex_lock(&work->lock);
            if (!file->is_ready)
                wait_briefly(&work->outcome_ready, &work->lock);
            pthread_mutex_unlock(&work->lock);
        } else {
            work_on(&caller, next);
        }
    }
    progress_end(&progress);
    disconnect(&caller);
}

void workers_run(const struct batch_job *job, struct error *error) {
    size_t wanted = job->session->settings.batch_threads ? job->session->settings.batch_threads
                                                         : os_core_count();
    wanted = connection_allows_threads() ? min_size(wanted, job->count) : 0;
    struct shared_work work = {job, mem_zalloc(job->count, sizeof(struct file_work)),
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .outcome_ready = PTHREAD_COND_INITIALIZER};
    struct job *workers = mem_zalloc(wanted, sizeof *workers);
    struct pool pool;
    pool_init(&pool, wanted);
    if (work.files && workers) {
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
    for (size_t i = 0; work.files && i < job->count; i++) {
        table_release(work.files[i].outcome.rows);
        mem_free(work.files[i].outcome.failure);
    }
    mem_free(work.files);
    mem_free(workers);
    pthread_cond_destroy(&work.outcome_ready);
    pthread_mutex_destroy(&work.lock);
}
