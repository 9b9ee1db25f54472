/* A console is read and written in UTF-16, so its code page does not matter, and is left alone. */
#include "base/win32.h"
#include "cli/system.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#include <sys/stat.h>

#include "base/os.h"

enum {
    LINE_UNITS = 4096,
    END_OF_INPUT = 0x1a /* Ctrl-Z */
};

char **system_start(int count, char **words) {
    for (int fd = OS_STDIN; fd <= OS_STDERR; fd++)
        _setmode(fd, _O_BINARY);
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), &count);
    words = wide ? mem_zalloc((size_t)count + 1, sizeof *words) : NULL;
    for (int i = 1; words && i < count; i++) {
        struct buffer word = {0};
        win32_append(&word, wide[i], wcslen(wide[i]));
        words[i - 1] = (char *)buffer_text(&word);
    }
    LocalFree((void *)wide);
    return words;
}

int system_create(const char *path) {
    wchar_t *wide = win32_path(path);
    errno = win32_errno();
    int fd = wide ? _wopen(wide, _O_WRONLY | _O_CREAT | _O_TRUNC | _O_BINARY | _O_NOINHERIT,
                           _S_IREAD | _S_IWRITE)
                  : -1;
    mem_free(wide);
    return fd;
}

static struct buffer typed;
static size_t typed_taken;

static int64_t read_console(void *to, size_t size) {
    if (typed_taken == typed.size) {
        wchar_t line[LINE_UNITS];
        DWORD count = 0;
        if (!ReadConsoleW(GetStdHandle(STD_INPUT_HANDLE), line, LINE_UNITS, &count, NULL) ||
            (count && line[0] == END_OF_INPUT))
            return 0;
        errno = EINTR;
        if (!count)
            return -1;
        typed.size = typed_taken = 0;
        win32_append(&typed, line, count);
    }
    struct bytes part = bytes_first(bytes_after(buffer_bytes(&typed), typed_taken), size);
    memcpy(to, part.data, part.size);
    typed_taken += part.size;
    return (int64_t)part.size;
}

int64_t system_read(int fd, void *to, size_t size) {
    return fd == OS_STDIN && os_is_terminal(OS_STDIN)
               ? read_console(to, size)
               : _read(fd, to, (unsigned)min_size(size, INT32_MAX));
}

int64_t system_write(int fd, const char *from, size_t size) {
    if (fd > OS_STDERR || !os_is_terminal((enum os_stream)fd))
        return _write(fd, from, (unsigned)min_size(size, INT32_MAX));
    wchar_t *wide = win32_text((struct bytes){from, size});
    bool ok =
        wide && WriteConsoleW(GetStdHandle(fd == OS_STDOUT ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE),
                              wide, (DWORD)wcslen(wide), &(DWORD){0}, NULL);
    mem_free(wide);
    errno = EIO;
    return ok ? (int64_t)size : -1;
}

static void (*volatile on_interrupt)(void);

static BOOL WINAPI take_event(DWORD event) {
    if (event == CTRL_C_EVENT)
        on_interrupt();
    return event == CTRL_C_EVENT;
}

void system_catch_interrupts(void (*handler)(void)) {
    on_interrupt = handler;
    SetConsoleCtrlHandler(take_event, TRUE);
}

/* Letting go of a key is an event too. */
bool system_has_input(void) {
    INPUT_RECORD events[8];
    DWORD count = 0;
    if (!PeekConsoleInputW(GetStdHandle(STD_INPUT_HANDLE), events, ARRAY_COUNT(events), &count))
        return true;
    for (DWORD i = 0; i < count; i++)
        if (events[i].EventType == KEY_EVENT && events[i].Event.KeyEvent.bKeyDown)
            return true;
    return typed_taken < typed.size;
}

/* Windows has no wcwidth. Beyond the first plane, nearly all in use are wide. */
size_t system_width_of(uint32_t code) {
    WORD kind = 0;
    if (code > UINT16_MAX)
        return 2;
    GetStringTypeW(CT_CTYPE3, &(wchar_t){(wchar_t)code}, 1, &kind);
    if (kind & C3_NONSPACING && !(kind & C3_ALPHA))
        return 0;
    return kind & (C3_FULLWIDTH | C3_IDEOGRAPH | C3_HIRAGANA | C3_KATAKANA) &&
                   !(kind & C3_HALFWIDTH)
               ? 2
               : 1;
}
