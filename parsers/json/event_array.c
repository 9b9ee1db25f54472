/* The input's window is cut into pieces where events seem to begin, and the pool tokenizes those.
 * The tokens of a piece count only if the piece before it ended just where it starts; otherwise it
 * is tokenized again from there. So a wrong guess costs time, and never changes a row.
 *
 * Whatever stops a tokenizer is dealt with here, on the loading thread. Commas are optional and the
 * array need not be closed, because most writers append as they go and may be killed at any point.
 */
#include "parsers/json/event_array.h"

#include "base/pipeline.h"

enum {
    PIECE_SIZE = 64 << 10,
    PIECES_PER_THREAD = 12, /* in one window */
    /* A tokenizer forgets its texts at this size, so that a file of unique ones is not held twice.
     */
    MOST_REMEMBERED = 2 << 20,
};

struct piece {
    size_t start, end; /* in the window */
    size_t stop;       /* where tokenizing stopped */
    struct json_tokens tokens;
};

enum progress {
    GOES_ON,
    NEEDS_MORE, /* what is at `position` runs off the window */
    ENDED,
};

struct json_array_reader {
    struct json_queue *queue;
    struct importer *importer;
    struct input *input;
    enum json_fault fault;
    bool had_events;

    struct bytes window;
    size_t position; /* all before it has been queued */
    size_t next_start;
    struct piece pieces[PIPELINE_MAX_DEPTH];
    /* A thread takes the first that is free, so that few are used and those stay warm. */
    struct tokenizer_place {
        atomic_bool is_taken;
        struct json_tokenizer tokenizer;
    } tokenizers[PIPELINE_MAX_DEPTH + 1];
};

static void tokenize(struct json_array_reader *reader, struct piece *piece, size_t most) {
    struct tokenizer_place *place = reader->tokenizers;
    while (atomic_exchange(&place->is_taken, true))
        place = place + 1 < reader->tokenizers + ARRAY_COUNT(reader->tokenizers)
                    ? place + 1
                    : reader->tokenizers;
    struct bytes text = bytes_after(bytes_first(reader->window, piece->end), piece->start);
    piece->stop = piece->start + json_tokenize(&place->tokenizer, text, most, &piece->tokens);
    place->is_taken = false;
}

static void accept_tokens(struct json_array_reader *reader, const struct piece *piece) {
    json_queue_add(reader->queue, &piece->tokens);
    reader->had_events |= piece->tokens.tokens.count > 0;
    reader->position = piece->stop;
}

/* Faults. */

/* The bracket that seems to close the array: it follows an object, and the file's own object ends
 * or goes on after it. */
static size_t find_array_end(struct bytes text) {
    for (size_t at = 0, gap; (gap = bytes_find_char(bytes_after(text, at), ']')) != NOT_FOUND;) {
        struct bytes before = bytes_trim(bytes_first(bytes_after(text, at), gap));
        at += gap + 1;
        struct json after = json_open(bytes_after(text, at));
        char next = json_peek_char(&after);
        after.at += next != '\0';
        char second = json_peek_char(&after);
        if (bytes_ends_with(before, "}") &&
            (!next || (next == '}' && !second) || (next == ',' && second == '"')))
            return at - 1;
    }
    return NOT_FOUND;
}

/* Where to go on after the bad event that `text` starts with, or NOT_FOUND. Its own brackets say,
 * unless a stray quote has hidden them. */
static size_t find_way_on(struct bytes text) {
    size_t next_event = json_find_event(text, 1);
    struct json json = json_open(bytes_first(text, next_event));
    size_t size = json_skip(&json).size;
    char after = json_peek_char(&json);
    return size && (after == ',' || after == ']') ? size : next_event;
}

static enum progress skip_bad_event(struct json_array_reader *reader) {
    struct bytes text = bytes_after(reader->window, reader->position);
    bool is_last =
        reader->input->end != INPUT_OPEN && reader->window.size == reader->input->window.size;
    struct json json = json_open(text);
    json_skip_strictly(&json);
    size_t size = json.fault == JSON_TRUNCATED ? NOT_FOUND : find_way_on(text);
    if (size == NOT_FOUND && !is_last)
        return NEEDS_MORE;
    if (size == NOT_FOUND && json.fault != JSON_TRUNCATED)
        size = find_array_end(text);
    if (size == NOT_FOUND) {
        reader->fault = json.fault == JSON_TRUNCATED ? JSON_TRUNCATED : JSON_BAD_SYNTAX;
        return ENDED;
    }
    stats_count(reader->importer->host, &stat_json_tokenizer_failure);
    reader->position += size;
    return GOES_ON;
}

/* Deals with whatever stopped the tokenizing of a piece before its end. */
static enum progress pass_obstacle(struct json_array_reader *reader, struct piece *piece) {
    size_t start = reader->position;
    char first = reader->window.data[start];
    if (first == ']' || first == '[') { /* a [ is from a writer that was started again */
        reader->position++;
        return first == ']' ? ENDED : GOES_ON;
    }
    /* An event may only have run off the piece. A stray quote can make a quick scan run on to the
     * window's end, so bad syntax is given no more room than up to the next event. */
    struct bytes text = bytes_after(reader->window, start);
    struct json json = json_open(text);
    json_skip_strictly(&json);
    if (json.fault == JSON_BAD_SYNTAX)
        text = bytes_first(text, json_find_event(text, 1));
    piece->start = start;
    piece->end = start + text.size;
    tokenize(reader, piece, 1);
    accept_tokens(reader, piece);
    return reader->position > start ? GOES_ON : skip_bad_event(reader);
}

/* Pieces. */

static enum progress take_piece(struct json_array_reader *reader, struct piece *piece,
                                bool is_tokenized) {
    enum progress progress = GOES_ON;
    for (size_t end = piece->end; progress == GOES_ON && reader->position < end;) {
        if (!is_tokenized || piece->start != reader->position) {
            piece->start = reader->position;
            piece->end = end;
            tokenize(reader, piece, SIZE_MAX);
        }
        is_tokenized = false;
        accept_tokens(reader, piece);
        if (!importer_running(reader->importer))
            return ENDED;
        if (reader->position < end)
            progress = pass_obstacle(reader, piece);
    }
    return progress;
}

static bool cut_piece(void *context, size_t slot) {
    struct json_array_reader *reader = context;
    struct piece *piece = &reader->pieces[slot];
    piece->start = reader->next_start;
    piece->end = reader->next_start =
        min_size(json_find_event(reader->window, piece->start + PIECE_SIZE), reader->window.size);
    return piece->end < reader->window.size;
}

static void tokenize_piece(void *context, size_t slot) {
    struct json_array_reader *reader = context;
    tokenize(reader, &reader->pieces[slot], SIZE_MAX);
}

static enum progress take_window_in_pieces(struct json_array_reader *reader) {
    struct pool *pool = reader->importer->pool;
    struct pipeline pipeline = {pool, cut_piece, tokenize_piece, reader, pipeline_depth(pool)};
    enum progress progress = GOES_ON;
    reader->next_start = 0;
    for (size_t slot; progress == GOES_ON && pipeline_take(&pipeline, &slot);)
        progress = take_piece(reader, &reader->pieces[slot], true);
    pipeline_end(&pipeline);
    return progress;
}

enum json_fault json_array_read(struct json_array_reader *reader) {
    struct input *input = reader->input;
    size_t usual_size = pool_width(reader->importer->pool) * PIECES_PER_THREAD * PIECE_SIZE;
    uint64_t start = input->offset;
    reader->fault = JSON_OK;
    for (size_t wanted = 1; (reader->window = input_fill(input, wanted)).size;) {
        enum progress progress;
        reader->window = bytes_first(reader->window, max_size(wanted, usual_size));
        reader->position = 0;
        /* An array has to prove long before threads work ahead in it: a file may hold many. */
        bool is_long = input->offset - start >= PIECE_SIZE;
        if (is_long) {
            progress = take_window_in_pieces(reader);
        } else {
            reader->pieces[0].end = min_size(reader->window.size, PIECE_SIZE);
            progress = take_piece(reader, reader->pieces, false);
        }
        input_consume(input, reader->position);
        if (progress == ENDED || !importer_poll(reader->importer))
            break;
        wanted =
            max_size(is_long ? usual_size : 1,
                     progress == NEEDS_MORE ? 2 * (reader->window.size - reader->position) + 1 : 0);
        for (size_t i = 0; i < ARRAY_COUNT(reader->tokenizers); i++)
            if (reader->tokenizers[i].tokenizer.texts.size > MOST_REMEMBERED)
                json_tokenizer_clear(&reader->tokenizers[i].tokenizer);
    }
    return reader->fault;
}

bool json_array_had_events(const struct json_array_reader *reader) {
    return reader->had_events;
}

struct json_array_reader *json_array_reader_create(struct json_queue *queue, struct input *input) {
    struct json_array_reader *reader = mem_zalloc(1, sizeof *reader);
    if (reader) {
        reader->queue = queue;
        reader->importer = json_queue_events(queue)->importer;
        reader->input = input;
    }
    return reader;
}

void json_array_reader_destroy(struct json_array_reader *reader) {
    for (size_t i = 0; reader && i < ARRAY_COUNT(reader->pieces); i++)
        json_tokens_free(&reader->pieces[i].tokens);
    for (size_t i = 0; reader && i < ARRAY_COUNT(reader->tokenizers); i++)
        json_tokenizer_clear(&reader->tokenizers[i].tokenizer);
    mem_free(reader);
}
