/* Paths: the files under a folder, and the home folder. */
#ifndef BASE_FOLDER_H
#define BASE_FOLDER_H

#include "base/file.h"
#include "base/vec.h"

/* A zeroed one is empty. */
struct file_list {
    bool follows_links; /* to folders; these may then nest only 16 deep */
    VEC(char *) paths;  /* in the order of their bytes */
    size_t prefix_size; /* of the folder's own path in each, with its slash */
};

/* Lists the regular files at any depth, with slashes below the folder on every system. It leaves
 * out names that start with a dot. */
MUST_CHECK bool folder_list_files(const char *folder, struct file_list *list,
                                  const struct interrupt *interrupt, struct error *error);
void file_list_free(struct file_list *list);

/* Creates the folder and those above it, as far as they are missing, for this user alone. */
MUST_CHECK bool folder_create_all(const char *path, struct error *error);

/* The size of what precedes the last name: 0, or up to and with a separator. */
size_t path_folder_size(struct bytes path);

/* The path with the user's home folder in place of a leading ~. It lasts as long as `expanded`. */
const char *path_expand(struct bytes path, struct buffer *expanded);

/* For sort_items, on pointers to paths. */
int path_compare(const void *left, const void *right, void *unused);

#endif
