#include "ext/sqlite/schema_writer.h"

/* Page 1 points to the leaves that hold the rows, which follow the two tables of statistics. */
enum {
    PAGE_SIZE = 4096,
    FILE_HEADER_SIZE = 100,
    LONGEST_RECORD = PAGE_SIZE - 35, /* that needs no overflow page */
    STAT1_PAGE = SCHEMA_SOME_ROOT_PAGE,
    STAT4_PAGE,
    FIRST_LEAF_PAGE
};

/* A b-tree page's kind, and the offsets in its header. */
enum {
    INTERIOR_PAGE = 5,
    LEAF_PAGE = 13,
    CELL_COUNT_AT = 3,
    CONTENT_START_AT = 5,
    LEAF_POINTERS_AT = 8,
    LAST_CHILD_AT = 8,
    INTERIOR_POINTERS_AT = 12
};

static void put(uint8_t *to, size_t size, size_t number) {
    for (; size--; number >>= 8)
        to[size] = (uint8_t)number;
}

static size_t get_two(const uint8_t *from) {
    return (size_t)from[0] << 8 | from[1];
}

/* Returns what follows it. */
static uint8_t *put_varint(uint8_t *to, size_t number) {
    int shift = 0;
    while (number >> (shift + 7))
        shift += 7;
    for (; shift >= 0; shift -= 7)
        *to++ = (uint8_t)((number >> shift & 0x7f) | (shift ? 0x80 : 0));
    return to;
}

static size_t page_count(const struct schema_writer *writer) {
    return writer->file.size / PAGE_SIZE;
}

static uint8_t *page_at(const struct schema_writer *writer, size_t number) {
    return (uint8_t *)writer->file.data + (number - 1) * PAGE_SIZE;
}

static size_t header_offset(size_t page) {
    return page == 1 ? FILE_HEADER_SIZE : 0;
}

/* `kind` is 0 for a free page. */
static bool add_page(struct schema_writer *writer, uint8_t kind) {
    char *room = buffer_room(&writer->file, PAGE_SIZE);
    if (!room)
        return false;
    memset(room, 0, PAGE_SIZE);
    writer->file.size += PAGE_SIZE;
    uint8_t *header = (uint8_t *)room + header_offset(page_count(writer));
    header[0] = kind;
    put(header + CONTENT_START_AT, 2, kind ? PAGE_SIZE : 0);
    return true;
}

/* The place for a new cell, or NULL if the page has none. */
static uint8_t *add_cell(const struct schema_writer *writer, size_t number, size_t size) {
    uint8_t *page = page_at(writer, number);
    uint8_t *header = page + header_offset(number);
    size_t count = get_two(header + CELL_COUNT_AT);
    size_t start = get_two(header + CONTENT_START_AT);
    uint8_t *pointer =
        header + (header[0] == LEAF_PAGE ? LEAF_POINTERS_AT : INTERIOR_POINTERS_AT) + 2 * count;
    if ((size_t)(pointer + 2 - page) + size > start)
        return NULL;
    put(pointer, 2, start - size);
    put(header + CELL_COUNT_AT, 2, count + 1);
    put(header + CONTENT_START_AT, 2, start - size);
    return page + start - size;
}

static uint8_t *add_row_cell(struct schema_writer *writer, size_t size) {
    uint8_t *cell = add_cell(writer, page_count(writer), size);
    if (cell)
        return cell;
    uint8_t link[sizeof(uint32_t) + sizeof(size_t) + 2];
    put(link, sizeof(uint32_t), page_count(writer));
    size_t link_size = (size_t)(put_varint(link + sizeof(uint32_t), writer->rows) - link);
    uint8_t *place = add_cell(writer, 1, link_size);
    writer->is_full |= !place;
    if (!place || !memcpy(place, link, link_size) || !add_page(writer, LEAF_PAGE))
        return NULL;
    return add_cell(writer, page_count(writer), size);
}

static bool add_row(struct schema_writer *writer, struct schema_row row) {
    enum {
        ROOT_FIELD = 3,
        ONE_BYTE_TYPE = 1,
        EMPTY_TEXT_TYPE = 13,
        LONGEST_HEAD = 64
    };
    const struct bytes fields[] = {bytes_of(row.type),
                                   bytes_of(row.name),
                                   bytes_of(row.name),
                                   {(const char *)&row.root_page, 1},
                                   row.sql};
    uint8_t types[LONGEST_HEAD];
    uint8_t *end = types + 1;
    size_t body_size = 0;
    for (size_t i = 0; i < ARRAY_COUNT(fields); i++) {
        end =
            put_varint(end, i == ROOT_FIELD ? ONE_BYTE_TYPE : EMPTY_TEXT_TYPE + 2 * fields[i].size);
        body_size += fields[i].size;
    }
    size_t types_size = types[0] = (uint8_t)(end - types);
    if (types_size + body_size > LONGEST_RECORD)
        return false;
    uint8_t head[LONGEST_HEAD];
    size_t head_size =
        (size_t)(put_varint(put_varint(head, types_size + body_size), writer->rows + 1) - head);
    uint8_t *cell = add_row_cell(writer, head_size + types_size + body_size);
    if (!cell)
        return true;
    writer->rows++;
    memcpy(cell, head, head_size);
    memcpy(cell + head_size, types, types_size);
    cell += head_size + types_size;
    for (size_t i = 0; i < ARRAY_COUNT(fields); cell += fields[i++].size)
        memcpy(cell, fields[i].data, fields[i].size);
    return true;
}

bool schema_writer_add(struct schema_writer *writer, struct schema_row row) {
    while (page_count(writer) < FIRST_LEAF_PAGE)
        if (!add_page(writer, page_count(writer) ? LEAF_PAGE : INTERIOR_PAGE))
            return true;
    return add_row(writer, row);
}

static void write_file_header(uint8_t *file, size_t pages) {
    const struct {
        size_t at, size, value;
    } fields[] = {
        {16, 2, PAGE_SIZE}, {18, 2, 0x0101}, /* a rollback journal, for reading and writing */
        {21, 3, 0x402020},                   /* the fixed shares of a page that a record may take */
        {28, 4, pages},     {32, 4, pages - 1}, /* the page that lists the free ones */
        {36, 4, 2},                             /* how many are free, with that one */
        {40, 4, 1},                             /* the schema's version */
        {44, 4, 4},                             /* its format */
        {56, 4, 1},                             /* UTF-8 */
    };
    memcpy(file, "SQLite format 3", sizeof "SQLite format 3");
    for (size_t i = 0; i < ARRAY_COUNT(fields); i++)
        put(file + fields[i].at, fields[i].size, fields[i].value);
}

unsigned char *schema_writer_finish(struct schema_writer *writer, sqlite3_int64 *size,
                                    struct error *error) {
    enum {
        FREE_COUNT_AT = 4,
        FREE_PAGES_AT = 8
    };
    unsigned failures = mem_failures();
    schema_writer_add(writer,
                      (struct schema_row){"table", "sqlite_stat1", STAT1_PAGE,
                                          BYTES("CREATE TABLE sqlite_stat1(tbl,idx,stat)")});
    schema_writer_add(writer, (struct schema_row){
                                  "table", "sqlite_stat4", STAT4_PAGE,
                                  BYTES("CREATE TABLE sqlite_stat4(tbl,idx,neq,nlt,ndlt,sample)")});
    size_t last_leaf = page_count(writer);
    size_t pages = last_leaf + 2;
    while (page_count(writer) < pages && add_page(writer, 0))
        continue;
    unsigned char *file = NULL;
    if (writer->is_full)
        error_set(error, "too many tables: a trace's schema holds about 15,000");
    if (error_check_memory(error, failures) && !(file = sqlite3_malloc64(writer->file.size)))
        error_set_memory(error);
    if (file) {
        write_file_header(page_at(writer, 1), pages);
        put(page_at(writer, 1) + FILE_HEADER_SIZE + LAST_CHILD_AT, 4, last_leaf);
        put(page_at(writer, pages - 1) + FREE_COUNT_AT, 4, 1);
        put(page_at(writer, pages - 1) + FREE_PAGES_AT, 4, pages);
        memcpy(file, writer->file.data, writer->file.size);
        *size = (sqlite3_int64)writer->file.size;
    }
    buffer_free(&writer->file);
    return file;
}
