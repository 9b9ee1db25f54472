/* What libiberty's Rust demangler asks of a character. Its own table for that is under the LGPL
 * with no exception for linking. */
#define ISDIGIT(c) ((c) >= '0' && (c) <= '9')
#define ISLOWER(c) ((c) >= 'a' && (c) <= 'z')
#define ISUPPER(c) ((c) >= 'A' && (c) <= 'Z')
#define ISALNUM(c) (ISDIGIT(c) || ISLOWER(c) || ISUPPER(c))
