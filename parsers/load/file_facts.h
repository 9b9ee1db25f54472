/* What is known of any file, whatever its format: its type, size and id in `metadata`, and in
 * `stats` how long it took to load and whether it held any events. */
#ifndef PARSERS_LOAD_FILE_FACTS_H
#define PARSERS_LOAD_FILE_FACTS_H

#include "parsers/load/importer.h"

/* Before a file is read. `head` is its start as it is stored. The first call counts. */
void file_facts_start(struct importer *importer, struct bytes head);

/* After a format has read `size` bytes. A trace that embeds another has the last word. */
void file_facts_note_format(struct importer *importer, const char *type, uint64_t size);

/* Sets trace_uuid. With none, it is made from the start of the file. */
void file_facts_set_uuid(struct machine *machine, uint64_t high, uint64_t low);

#endif
