/* Paths: the files under a folder, and the home folder. */
#ifndef BASE_FOLDER_H
#define BASE_FOLDER_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"

/* A zeroed one is empty. */
struct file_list {
    VEC(char *) paths;  /* in the order of their bytes */
    size_t prefix_size; /* of the folder's own path in each, with its slash */
};

/* Lists the regular files at any depth. It leaves out names that start with a dot, and follows no
 * link to a folder. */
MUST_CHECK bool folder_list_files(const char *folder, struct file_list *list,
                                  const struct interrupt *interrupt, struct error *error);
void file_list_free(struct file_list *list);

/* The path with the user's home folder in place of a leading ~. It lasts as long as `expanded`. */
const char *path_expand(struct bytes path, struct buffer *expanded);

#endif
