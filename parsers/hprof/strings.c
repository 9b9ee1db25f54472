#include "parsers/hprof/strings.h"

#include "base/text_decoder.h"
#include "parsers/hprof/classes.h"

DEFINE_STAT(hprof_field_value_errors, STAT_ERROR,
            "Strings in an .hprof file whose text could not be read.");

enum {
    /* Old JVMs let strings share one array, so their text can far exceed the file. It may be this
     * many times as large, beyond a fixed allowance. */
    MAX_TEXT_GROWTH = 16,
    TEXT_ALLOWANCE = 64 << 20,
    CODER_UTF16 = 1, /* String.coder, since Java 9 */
};

struct string_decoder {
    string_id class, value, offset, count, coder;
    struct text_decoder characters;
    enum text_encoding wide_bytes; /* the order of the machine that ran the JVM */
    size_t budget;
    struct buffer text;
};

/* A String's characters as the file has them; absent if it lacks them. */
static struct bytes characters_of(const struct hprof *hprof, const struct string_decoder *decoder,
                                  row_id string, enum text_encoding *encoding) {
    const struct heap *heap = &hprof->dump.heap;
    row_id array_row = heap_follow(heap, string, decoder->value);
    if (array_row == NO_ROW)
        return NO_BYTES;
    const struct hprof_object *array = &hprof->objects.items[array_row - hprof->first_object];
    if (array->shape != HPROF_PRIMITIVE_ARRAY || array->body == HPROF_NO_BODY)
        return NO_BYTES;
    *encoding = heap_primitive(heap, string, decoder->coder) == CODER_UTF16 ? decoder->wide_bytes
                                                                            : TEXT_LATIN_1;
    if (array->element_type == HPROF_CHAR)
        *encoding = TEXT_UTF16_BIG;
    int64_t unit = *encoding == TEXT_LATIN_1 ? 1 : 2;
    int64_t length = array->size / unit;
    int64_t offset = heap_primitive(heap, string, decoder->offset);
    int64_t count = heap_primitive(heap, string, decoder->count);
    offset = offset == NULL_INT ? 0 : offset;
    if (offset < 0 || offset > length)
        return NO_BYTES;
    count = count == NULL_INT ? length - offset : count;
    if (count < 0 || count > length - offset)
        return NO_BYTES;
    return bytes_first(bytes_after(hprof_body(hprof, array), (size_t)(offset * unit)),
                       (size_t)(count * unit));
}

static void write_string(struct hprof *hprof, struct string_decoder *decoder, row_id string) {
    enum text_encoding encoding = TEXT_LATIN_1;
    struct bytes from = characters_of(hprof, decoder, string, &encoding);
    if (!from.data)
        return;
    decoder->text.size = 0;
    if (from.size > decoder->budget ||
        !text_decode(&decoder->characters, encoding, from, &decoder->text)) {
        stats_count(hprof->dump.machine, &stat_hprof_field_value_errors);
        return;
    }
    decoder->budget -= from.size;
    column_set_text(&hprof->dump.heap.data->value_string, heap_dump_data(&hprof->dump, string),
                    buffer_bytes(&decoder->text));
}

void hprof_write_strings(struct hprof *hprof) {
    const struct heap *heap = &hprof->dump.heap;
    const struct hprof_class *wide = hprof_boot_class(hprof, "java.lang.StringUTF16");
    struct string_decoder decoder = {
        .class = heap_name(heap, "java.lang.String"),
        .value = heap_name(heap, "java.lang.String.value"),
        .offset = heap_name(heap, "java.lang.String.offset"),
        .count = heap_name(heap, "java.lang.String.count"),
        .coder = heap_name(heap, "java.lang.String.coder"),
        .wide_bytes = hprof_static_value(hprof, wide, "HI_BYTE_SHIFT") > 0 ? TEXT_UTF16_BIG
                                                                           : TEXT_UTF16_LITTLE,
        .budget = hprof->bodies.size * MAX_TEXT_GROWTH + TEXT_ALLOWANCE};
    HEAP_DUMP_FOR_EACH_OBJECT (&hprof->dump, object)
        if (heap_class_name_of(heap, object) == decoder.class &&
            importer_running(hprof->dump.machine->importer))
            write_string(hprof, &decoder, object);
    text_decoder_free(&decoder.characters);
    buffer_free(&decoder.text);
}
