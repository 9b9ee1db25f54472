/* base/os.h for Windows 10 and later. The pthreads are MinGW's, linked in. */
#include "base/os.h"
#include "base/win32.h"

#include <locale.h>
#include <stdlib.h>

#include "base/units.h"

/* RtlGenRandom, by the name that advapi32 exports. */
BOOLEAN NTAPI SystemFunction036(void *to, ULONG size);

static pthread_once_t once = PTHREAD_ONCE_INIT;
static uint64_t seed;
static _locale_t c_locale;

static void prepare(void) {
    SystemFunction036(&seed, sizeof seed);
    c_locale = _create_locale(LC_ALL, "C");
}

size_t os_core_count(void) {
    DWORD_PTR allowed;
    DWORD_PTR all;
    bool is_known = GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed;
    return is_known ? (size_t)__builtin_popcountll(allowed)
                    : max_size(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

size_t os_memory_size(void) {
    MEMORYSTATUSEX status = {sizeof status};
    return GlobalMemoryStatusEx(&status) ? status.ullTotalPhys : SIZE_MAX;
}

uint64_t os_random_seed(void) {
    pthread_once(&once, prepare);
    return seed;
}

bool os_read_variable(const char *name, struct buffer *to) {
    wchar_t *wide_name = win32_text(bytes_of(name));
    DWORD size = wide_name ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
    wchar_t *value = size ? mem_zalloc(size, sizeof *value) : NULL;
    if (value) {
        GetEnvironmentVariableW(wide_name, value, size);
        win32_append(to, value, wcslen(value));
    }
    mem_free(value);
    mem_free(wide_name);
    return size;
}

/* _isatty would say so of NUL too. */
bool os_is_terminal(enum os_stream stream) {
    static const DWORD handles[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
    DWORD mode;
    return GetConsoleMode(GetStdHandle(handles[stream]), &mode);
}

void *os_map_pages(size_t size) {
    return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void *os_remap_pages(void *pages, size_t old_size, size_t size) {
    return size == old_size ? pages : NULL;
}

void os_unmap_pages(void *pages, size_t size) {
    (void)size;
    VirtualFree(pages, 0, MEM_RELEASE);
}

void os_prefer_huge_pages(void *pages, size_t size) {
    (void)pages, (void)size;
}

uintptr_t os_stack_floor(uintptr_t here) {
    enum {
        GUARD_SIZE = 16 << 10
    };
    ULONG_PTR floor;
    ULONG_PTR top;
    GetCurrentThreadStackLimits(&floor, &top);
    return here - floor < top - floor ? floor + GUARD_SIZE : 0;
}

int64_t os_monotonic_ns(void) {
    LARGE_INTEGER ticks;
    LARGE_INTEGER rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return ticks.QuadPart / rate.QuadPart * NS_PER_SECOND +
           ticks.QuadPart % rate.QuadPart * NS_PER_SECOND / rate.QuadPart;
}

int64_t os_coarse_monotonic_ns(void) {
    return (int64_t)GetTickCount64() * NS_PER_MS;
}

int64_t os_wall_ns(void) {
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return win32_time_ns((int64_t)now.dwHighDateTime << 32 | now.dwLowDateTime);
}

/* Sleep may end a tick early. */
void os_sleep_ns(int64_t ns) {
    for (int64_t end = os_monotonic_ns() + ns; ns > 0; ns = end - os_monotonic_ns())
        Sleep((DWORD)(ns / NS_PER_MS + 1));
}

bool os_start_thread(pthread_t *thread, const pthread_attr_t *attributes,
                     void *(*run)(void *context), void *context) {
    return pthread_create(thread, attributes, run, context) == 0;
}

void os_watch_forks(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    (void)before, (void)in_parent, (void)in_child;
}

bool os_find_functions(const char *library, const char *names, void *table) {
    void *handle = LoadLibraryExA(library, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    for (char *to = table; handle && *names; names += strlen(names) + 1) {
        FARPROC function = GetProcAddress(handle, names);
        if (!function)
            return false;
        to = copy_past(to, (const void *)&function, sizeof function);
    }
    return handle;
}

void os_stay_loaded(void) {
    HMODULE own;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       (const wchar_t *)(const void *)&seed, &own);
}

const void *os_find_bytes(const void *data, size_t size, const void *wanted, size_t wanted_size) {
    if (!wanted_size || wanted_size > size)
        return wanted_size ? NULL : data;
    const char *end = (const char *)data + size - wanted_size + 1;
    for (const char *at = data; (at = memchr(at, *(const char *)wanted, (size_t)(end - at))); at++)
        if (memcmp(at, wanted, wanted_size) == 0)
            return at;
    return NULL;
}

double os_parse_real(const char *text, char **end) {
    pthread_once(&once, prepare);
    return _strtod_l(text, end, c_locale);
}
