/* The VFS behind ATTACH 'file:trace.pftrace?vfs=perfetto' AS b. */
#ifndef EXT_LOAD_VFS_H
#define EXT_LOAD_VFS_H

/* Once per process, however often it is called. Returns an SQLite result code. */
int vfs_register(void);

#endif
