/* What only Chrome writes: its types of thread and process, and events that fit no table. */
#ifndef PARSERS_PERFETTO_CHROME_CHROME_H
#define PARSERS_PERFETTO_CHROME_CHROME_H

#include "parsers/load/importer.h"

/* The name that Chrome gives threads of that type, or NULL_STRING. */
string_id chrome_thread_name(struct trace *trace, uint64_t type);

/* Names the process after its type, and returns that name or NULL_STRING. */
string_id chrome_name_process(struct machine *machine, row_id upid, uint64_t type);

/* Chrome lists its running processes from time to time, and each repeats its own descriptor about
 * then. Those that do not go in experimental_missing_chrome_processes. Calls come in time order. */
void chrome_process_listed(struct machine *machine, int64_t ts, int64_t pid);
void chrome_process_described(struct machine *machine, int64_t ts, row_id upid);

/* Adds a row to _chrome_raw. `args` is left empty. */
void chrome_keep_raw(struct trace *trace, int64_t ts, const char *name, row_id utid,
                     struct args *args);

#endif
