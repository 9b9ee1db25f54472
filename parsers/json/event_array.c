/* A long array is cut into pieces where events seem to begin, which the pool reads and tokenizes.
 * That goes on for as long as each piece proves to be whole events from end to end. At anything
 * else (a wrong guess, bad syntax, the array's end) the text that was read ahead goes back to the
 * input, and the loading thread takes it event by event. So threads never change a row.
 *
 * Commas are optional and the array need not be closed, because most writers append as they go and
 * may be killed at any point.
 */
#include "parsers/json/event_array.h"

#include "base/pipeline.h"

enum {
    PIECE_SIZE = 128 << 10,
    /* How far before a piece's end the search for an event's start first begins. */
    FIRST_LOOK_BACK = 1 << 10,
    /* A tokenizer forgets its texts at this size, so that a file of unique ones is not held twice.
     */
    MOST_REMEMBERED = 4 << 20,
};

struct piece {
    struct buffer text;
    size_t tokenized; /* how much of it */
    struct json_tokens tokens;
};

enum progress {
    GOES_ON,
    NEEDS_MORE, /* the next thing runs off the window */
    ENDED,
};

struct json_array_reader {
    struct json_queue *queue;
    struct importer *importer;
    struct input *input;
    enum json_fault fault;
    bool had_events;

    struct json_tokens tokens; /* of the loading thread's own steps */

    struct piece pieces[PIPELINE_MAX_DEPTH];
    size_t pieces_read;
    struct buffer left_over; /* what follows the last of those */
    atomic_bool remembers_too_much;
    /* A thread takes the first that is free, so that few are used and those stay warm. */
    struct tokenizer_place {
        atomic_bool is_taken;
        struct json_tokenizer tokenizer;
    } tokenizers[PIPELINE_MAX_DEPTH + 1];
};

static size_t tokenize(struct json_array_reader *reader, struct bytes text, size_t most,
                       struct json_tokens *tokens) {
    size_t index = 0;
    while (atomic_exchange(&reader->tokenizers[index].is_taken, true))
        index = (index + 1) % ARRAY_COUNT(reader->tokenizers);
    struct tokenizer_place *place = &reader->tokenizers[index];
    size_t size = json_tokenize(&place->tokenizer, text, most, tokens);
    if (place->tokenizer.texts.size > MOST_REMEMBERED)
        reader->remembers_too_much = true;
    place->is_taken = false;
    return size;
}

static void queue_tokens(struct json_array_reader *reader, const struct json_tokens *tokens) {
    json_queue_add(reader->queue, tokens);
    reader->had_events |= tokens->tokens.count > 0;
}

/* Queues up to `most` events from the first `size` bytes of the window. False if it takes no bytes.
 */
static bool take_events(struct json_array_reader *reader, size_t size, size_t most) {
    size = tokenize(reader, bytes_first(reader->input->window, size), most, &reader->tokens);
    queue_tokens(reader, &reader->tokens);
    input_consume(reader->input, size);
    return size;
}

/* No token may be in use. */
static void clear_tokenizers(struct json_array_reader *reader) {
    for (size_t i = 0; i < ARRAY_COUNT(reader->tokenizers); i++)
        json_tokenizer_clear(&reader->tokenizers[i].tokenizer);
    reader->remembers_too_much = false;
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

static enum progress skip_bad_event(struct json_array_reader *reader, enum json_fault fault) {
    struct bytes text = reader->input->window;
    bool is_last = reader->input->end != INPUT_OPEN;
    size_t size = fault == JSON_TRUNCATED ? NOT_FOUND : find_way_on(text);
    if (size == NOT_FOUND && !is_last)
        return NEEDS_MORE;
    if (size == NOT_FOUND && fault != JSON_TRUNCATED)
        size = find_array_end(text);
    if (size == NOT_FOUND) {
        reader->fault = fault == JSON_TRUNCATED ? JSON_TRUNCATED : JSON_BAD_SYNTAX;
        return ENDED;
    }
    stats_count(reader->importer->host, &stat_json_tokenizer_failure);
    input_consume(reader->input, size);
    return GOES_ON;
}

/* Deals with whatever the window starts with, which is not a short and sound event. */
static enum progress pass_obstacle(struct json_array_reader *reader) {
    struct bytes text = reader->input->window;
    if (text.data[0] == ']' ||
        text.data[0] == '[') { /* a [ is from a writer that was started again */
        input_consume(reader->input, 1);
        return text.data[0] == ']' ? ENDED : GOES_ON;
    }
    /* A stray quote can make a quick scan run on to the window's end, so bad syntax is given no
     * more room than up to the next event. */
    struct json json = json_open(text);
    json_skip_strictly(&json);
    size_t room = json.fault == JSON_BAD_SYNTAX ? json_find_event(text, 1) : text.size;
    return take_events(reader, room, 1) ? GOES_ON : skip_bad_event(reader, json.fault);
}

/* Pieces. */

static size_t find_late_event(struct bytes text) {
    size_t found = NOT_FOUND;
    for (size_t back = FIRST_LOOK_BACK; found == NOT_FOUND && back < text.size; back *= 4)
        found = json_find_event(text, text.size - back);
    return found;
}

static bool read_piece(void *context, size_t slot) {
    struct json_array_reader *reader = context;
    struct buffer *text = &reader->pieces[slot].text;
    text->size = 0;
    buffer_append(text, buffer_bytes(&reader->left_over));
    bool has_more = input_append_to(reader->input, text, PIECE_SIZE);
    size_t cut = has_more ? find_late_event(buffer_bytes(text)) : NOT_FOUND;
    reader->left_over.size = 0;
    buffer_append(&reader->left_over, bytes_after(buffer_bytes(text), cut));
    text->size = min_size(text->size, cut);
    reader->pieces_read++;
    return cut != NOT_FOUND && !reader->remembers_too_much;
}

static void tokenize_piece(void *context, size_t slot) {
    struct json_array_reader *reader = context;
    struct piece *piece = &reader->pieces[slot];
    piece->tokenized = tokenize(reader, buffer_bytes(&piece->text), SIZE_MAX, &piece->tokens);
}

/* Makes all that has been read and not queued the start of the window again. */
static void put_back(struct json_array_reader *reader, size_t first_piece, size_t depth) {
    struct input *input = reader->input;
    struct buffer text = {0};
    for (size_t i = first_piece; i < reader->pieces_read; i++) {
        const struct piece *piece = &reader->pieces[i % depth];
        buffer_append(&text, bytes_after(buffer_bytes(&piece->text),
                                         i == first_piece ? piece->tokenized : 0));
    }
    buffer_append(&text, buffer_bytes(&reader->left_over));
    input->offset -= text.size;
    if (!input->read) { /* it is all in memory, and still there */
        input->window =
            (struct bytes){input->window.data - text.size, input->window.size + text.size};
        buffer_free(&text);
        return;
    }
    buffer_append(&text, input->window);
    buffer_free(&input->storage);
    input->storage = text;
    input->window = buffer_bytes(&text);
}

/* Returns the offset up to which it has read ahead. */
static uint64_t take_pieces(struct json_array_reader *reader) {
    struct input *input = reader->input;
    struct pool no_threads;
    pool_init(&no_threads, 0);
    struct pool *pool = input->stays_on_thread ? &no_threads : reader->importer->pool;
    /* The input is the pool's until the pipeline ends, so it has an error of its own. */
    struct error *outer_error = input->error;
    struct error error = {0};
    input->error = input->stays_on_thread ? outer_error : &error;
    struct pipeline pipeline = {pool, read_piece, tokenize_piece, reader, pipeline_depth(pool)};
    size_t taken = reader->pieces_read = reader->left_over.size = 0;
    for (size_t slot; pipeline_take(&pipeline, &slot); taken++) {
        const struct piece *piece = &reader->pieces[slot];
        queue_tokens(reader, &piece->tokens);
        if (piece->tokenized < piece->text.size || !importer_poll(reader->importer))
            break;
    }
    pipeline_end(&pipeline);
    pool_free(&no_threads);
    input->error = outer_error;
    if (error.code && !outer_error->code)
        *outer_error = error;
    uint64_t reached = input->offset;
    put_back(reader, taken, pipeline.depth);
    return reached;
}

/* A step may be a whole piece, or one byte. */
static bool is_running(struct json_array_reader *reader) {
    return reader->tokens.tokens.count > 1 ? importer_poll(reader->importer)
                                           : importer_running(reader->importer);
}

enum json_fault json_array_read(struct json_array_reader *reader) {
    struct input *input = reader->input;
    /* An array has to prove long before threads work ahead in it: a file may hold many. */
    uint64_t alone_until = input->offset + PIECE_SIZE;
    enum progress progress = GOES_ON;
    reader->fault = JSON_OK;
    while (progress != ENDED && is_running(reader)) {
        if (reader->remembers_too_much)
            clear_tokenizers(reader);
        if (progress == GOES_ON && input->offset >= alone_until)
            alone_until = take_pieces(reader) + PIECE_SIZE;
        size_t wanted = progress == NEEDS_MORE ? 2 * input->window.size + 1 : 1;
        if (!input_fill(input, wanted).size)
            break;
        progress = take_events(reader, PIECE_SIZE, SIZE_MAX) ? GOES_ON : pass_obstacle(reader);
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
    for (size_t i = 0; i < ARRAY_COUNT(reader->pieces); i++) {
        buffer_free(&reader->pieces[i].text);
        json_tokens_free(&reader->pieces[i].tokens);
    }
    clear_tokenizers(reader);
    json_tokens_free(&reader->tokens);
    buffer_free(&reader->left_over);
    mem_free(reader);
}
