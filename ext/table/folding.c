#include "ext/table/folding.h"

bool relation_can_fold(const struct relation *relation) {
    if (!relation->is_kept || relation->parameter_count ||
        relation_column_count(relation) > FOLD_MAX_COLUMNS)
        return false;
    for (size_t i = 0; i < relation->def->column_count; i++)
        if (bytes_starts_with(bytes_of(relation->def->columns[i].name), "__"))
            return false;
    return true;
}

bool folding_parse(const struct relation *relation, struct bytes request, struct folding *folding,
                   int tests[FOLD_MAX_COLUMNS]) {
    static const char letters[] = FOLD_LETTERS;
    for (struct bytes word; (word = bytes_take_word(&request)).size;) {
        const char *letter = memchr(letters, word.data[0], FOLD_OP_COUNT);
        int64_t column;
        if (!bytes_to_int(bytes_after(word, 1), &column) ||
            (uint64_t)column >= relation_column_count(relation))
            return false;
        if (word.data[0] == FOLD_TEST_LETTER) {
            tests[column]++;
        } else if (letter && folding->part_count < FOLD_MAX_PARTS) {
            folding->parts[folding->part_count].op = (int)(letter - letters);
            folding->parts[folding->part_count++].column = (int)column;
        } else {
            return false;
        }
    }
    return folding->part_count;
}
