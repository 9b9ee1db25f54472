/* Finds the files that a batch is given. */
#ifndef EXT_BATCH_PATHS_H
#define EXT_BATCH_PATHS_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

typedef VEC(const char *) path_list;

/* Appends the files that the pattern matches, in the order of their bytes. It is a file, a folder,
 * which stands for all the files under it, or a glob, in which a ** stands for any depth of
 * folders. Names that start with a dot are left out, and links to folders are not followed. A
 * folder that cannot be read is listed, so that it fails as a file would. */
void paths_find(const char *pattern, struct arena *arena, path_list *paths,
                const struct interrupt *interrupt, struct error *error);

#endif
