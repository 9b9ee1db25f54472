#include "cli/server.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/os.h"
#include "base/units.h"
#include "cli/address.h"

enum {
    DEFAULT_IDLE_MINUTES = 30,
    WATCH_INTERVAL_US = 50 * 1000,
    LONGEST_POLL_MS = 3600 * 1000,
    REQUEST_TIMEOUT_S = 10,
    FOR_TERMINAL = 0x80, /* in a request's kind */
};

struct server {
    struct server_address address;
    int64_t idle_ns;
    int listener;
    sqlite3 *db;
};

/* For the handlers of signals. */
static const char *volatile socket_path;
static volatile sig_atomic_t client = -1;

static void end_now(int signal) {
    (void)signal;
    if (socket_path)
        unlink(socket_path);
    _exit(0);
}

/* A client sends nothing after its request, so anything to read means that it has gone. */
static void watch_client(int signal) {
    (void)signal;
    int saved = errno;
    if (poll(&(struct pollfd){client, POLLIN}, 1, 0) > 0)
        database_interrupt();
    errno = saved;
}

static void handle(int signal, void (*handler)(int)) {
    sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

static void watch(int fd) {
    struct timeval interval = {.tv_usec = fd < 0 ? 0 : WATCH_INTERVAL_US};
    client = fd;
    setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);
}

static void answer(struct server *server, int fd) {
    struct timeval patience = {.tv_sec = REQUEST_TIMEOUT_S};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    struct buffer script = {0};
    uint8_t kind;
    if (receive_frame(fd, &kind, &script) && (kind & ~FOR_TERMINAL) < FORMAT_COUNT) {
        struct printer printer = {{fd, .is_framed = true, .is_terminal = kind & FOR_TERMINAL},
                                  (enum result_format)(kind & ~FOR_TERMINAL)};
        struct error error = {0};
        watch(fd);
        bool ok = database_run_script(server->db, buffer_bytes(&script), &printer, &error);
        watch(-1);
        if (!ok)
            output_message(&printer.output, "perfetto-sql: %s", error.message);
        if (!printer.output.is_broken)
            send_frame(fd, ok ? FRAME_SUCCEEDED : FRAME_FAILED, BYTES(""));
        buffer_free(&printer.output.pending);
    }
    buffer_free(&script);
}

static void serve(struct server *server) {
    for (int64_t last_used = os_coarse_monotonic_ns();;) {
        int64_t left = server->idle_ns - (os_coarse_monotonic_ns() - last_used);
        if (left <= 0)
            return;
        int timeout = (int)min_int(left / NS_PER_MS + 1, LONGEST_POLL_MS);
        if (poll(&(struct pollfd){server->listener, POLLIN}, 1, timeout) <= 0)
            continue;
        int fd = accept(server->listener, NULL, NULL);
        if (fd < 0)
            continue;
        answer(server, fd);
        close(fd);
        last_used = os_coarse_monotonic_ns();
    }
}

/* The lock lasts as long as the process. With it, a socket that is there can only be stale. */
static bool listen_alone(struct server *server, const char *name, struct error *error) {
    const struct sockaddr_un *address = &server->address.socket;
    int lock = open(server->address.lock, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (lock < 0)
        return error_set(error, "cannot make %s: %s", server->address.lock, strerror(errno));
    if (fcntl(lock, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0)
        return error_set(error, "a server '%s' is running; `perfetto-sql server kill %s` ends it",
                         name, name);
    socket_path = address->sun_path;
    unlink(address->sun_path);
    server->listener = socket(AF_UNIX, SOCK_STREAM, 0);
    return (server->listener >= 0 &&
            bind(server->listener, (const struct sockaddr *)address, sizeof *address) == 0 &&
            listen(server->listener, SOMAXCONN) == 0) ||
           error_set(error, "cannot listen on %s: %s", address->sun_path, strerror(errno));
}

/* The parent stays until the child says that it is ready, so its status tells whether the trace
 * loaded. Returns in the child alone, with the end of the pipe to say it on; or -1. */
static int fork_server(struct error *error) {
    int ends[2];
    pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0) {
        error_set(error, "cannot start the server: %s", strerror(errno));
        return -1;
    }
    close(ends[child ? 1 : 0]);
    char ready;
    if (child)
        _exit(read_exactly(ends[0], &ready, 1) ? 0 : 1);
    return ends[1];
}

/* Whoever reads the parent's output would otherwise wait for the server's to end too. */
static void detach(int parent) {
    setsid();
    int nothing = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; nothing >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    if (nothing > STDERR_FILENO)
        close(nothing);
    write_all(parent, BYTES("!"));
    close(parent);
}

bool server_run(const struct options *options, const char *trace, struct error *error) {
    static struct server server = {.idle_ns = DEFAULT_IDLE_MINUTES * (60 * NS_PER_SECOND)};
    const char *name = option_value(options, OPTION_NAME);
    const char *idle = option_value(options, OPTION_IDLE_TIMEOUT);
    if (!name)
        return error_set(error, "give the server a name, with --name");
    if (!server_address_of(name, &server.address, error) ||
        (idle && strcmp(idle, "auto") != 0 &&
         !parse_duration(idle, NS_PER_SECOND, &server.idle_ns, error)))
        return false;
    if (!server.idle_ns)
        server.idle_ns = INT64_MAX;
    int parent = option_value(options, OPTION_DAEMONIZE) ? fork_server(error) : -1;
    handle(SIGPIPE, SIG_IGN);
    handle(SIGALRM, watch_client);
    handle(SIGTERM, end_now);
    handle(SIGINT, end_now);
    handle(SIGHUP, end_now);
    if (!error->code && listen_alone(&server, name, error))
        server.db = database_open(options, trace, error);
    if (server.db) {
        struct output output = output_to_stdout();
        output_message(&output, "Ready for: perfetto-sql query --remote %s \"SQL\"", name);
        if (parent >= 0)
            detach(parent);
        serve(&server);
        database_close(server.db);
    }
    if (socket_path)
        unlink(socket_path);
    return !error->code;
}

static bool fail_for_want_of(const char *name, struct error *error) {
    return error_set(error,
                     "no server '%s' is running; start one with: perfetto-sql server unix --name "
                     "%s --daemonize TRACE",
                     name, name);
}

/* The kind of the last frame; 0 if the server went away. */
static uint8_t relay_answer(int fd, struct output *output) {
    uint8_t kind;
    while (receive_frame(fd, &kind, &output->pending)) {
        if (kind == FRAME_MESSAGES)
            write_all(STDERR_FILENO, buffer_bytes(&output->pending));
        else if (kind != FRAME_RESULTS)
            return kind;
        else if (!output_flush(output))
            return FRAME_FAILED;
    }
    return 0;
}

bool server_ask(const char *name, struct bytes script, struct printer *printer,
                struct error *error) {
    struct server_address address = {0};
    if (!server_address_of(name, &address, error))
        return false;
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    uint8_t kind = (uint8_t)(printer->format | (printer->output.is_terminal ? FOR_TERMINAL : 0));
    uint8_t end = 0;
    if (fd < 0 || connect(fd, (struct sockaddr *)&address.socket, sizeof address.socket) != 0)
        fail_for_want_of(name, error);
    else if (send_frame(fd, kind, script))
        end = relay_answer(fd, &printer->output);
    if (fd >= 0)
        close(fd);
    return end ? end == FRAME_SUCCEEDED
               : error_set(error, "the server '%s' ended before it had answered", name);
}

bool server_kill(const char *name, struct error *error) {
    struct server_address address = {0};
    if (!server_address_of(name, &address, error))
        return false;
    int fd = open(address.lock, O_RDWR | O_CLOEXEC);
    struct flock holder = {.l_type = F_WRLCK};
    if (fd < 0 || fcntl(fd, F_GETLK, &holder) != 0 || holder.l_type == F_UNLCK)
        fail_for_want_of(name, error);
    else if (holder.l_pid <= 0)
        error_set(error, "the server '%s' is in another pid namespace", name);
    else if (kill(holder.l_pid, SIGTERM) != 0 ||
             fcntl(fd, F_SETLKW, &(struct flock){.l_type = F_WRLCK}) != 0)
        error_set(error, "cannot end the server '%s': %s", name, strerror(errno));
    if (fd >= 0 && fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
        unlink(address.socket.sun_path);
    if (fd >= 0)
        close(fd);
    return !error->code;
}
