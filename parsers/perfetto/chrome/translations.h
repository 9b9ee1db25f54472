/* A trace that leaves a device has hashes and obfuscated names in it. Packets added afterwards give
 * the real names, wherever in the file they are. */
#ifndef PARSERS_PERFETTO_CHROME_TRANSLATIONS_H
#define PARSERS_PERFETTO_CHROME_TRANSLATIONS_H

#include "parsers/load/importer.h"

enum translation_kind {
    TRANSLATE_HISTOGRAM,
    TRANSLATE_USER_ACTION,
    TRANSLATE_MARK_SITE,
    TRANSLATE_MARK,
    TRANSLATE_TRIGGER,
    TRANSLATE_CLASS, /* from the string_id of its obfuscated name */
};

/* The real name, or NULL_STRING. Only once the whole file has been read. */
string_id translation_of(struct importer *importer, enum translation_kind kind, uint64_t hash);

#endif
