/* The text of sql_stdlib/, which tools/embed_modules.sh compiles into the extension. */
#ifndef EXT_LIBRARY_EMBEDDED_H
#define EXT_LIBRARY_EMBEDDED_H

struct embedded_module {
    const char *name; /* "android.startup.startups" */
    const char *text;
};

/* Ends with an entry whose name is NULL. */
extern const struct embedded_module embedded_modules[];

#endif
