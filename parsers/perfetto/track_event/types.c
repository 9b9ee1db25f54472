#include "parsers/perfetto/track_event/types.h"

#include "base/hash.h"

enum {
    MAX_TYPE_NAME_SIZE = 1024
};

struct type_pool {
    struct importer *importer;
    struct map types;   /* by the hash of the name */
    struct map members; /* by member_key */
    struct buffer text; /* scratch */
};

static uint64_t member_key(const struct proto_type *type, uint32_t number) {
    return (uint64_t)type->index << 32 | number;
}

/* Absent if it is too long to be a name. */
static struct bytes qualify(struct type_pool *pool, struct bytes scope, struct bytes name) {
    if (scope.size + name.size >= MAX_TYPE_NAME_SIZE)
        return NO_BYTES;
    pool->text.size = 0;
    buffer_append(&pool->text, scope);
    buffer_append_char(&pool->text, '.');
    buffer_append(&pool->text, name);
    return buffer_bytes(&pool->text);
}

const struct proto_type *types_find(struct type_pool *pool, struct bytes scope, struct bytes name) {
    if (bytes_take_prefix(&name, "."))
        scope = NO_BYTES;
    for (size_t size = min_size(scope.size, MAX_TYPE_NAME_SIZE); size != NOT_FOUND;
         size = bytes_find_last_char(bytes_first(scope, size), '.')) {
        struct bytes full = qualify(pool, bytes_first(scope, size), name);
        const struct proto_type *type = map_get_pointer(&pool->types, hash_bytes(full));
        if (type)
            return type;
    }
    return NULL;
}

const struct proto_type *types_declare(struct type_pool *pool, struct bytes scope,
                                       struct bytes name, bool is_enum) {
    struct bytes full = qualify(pool, scope, name);
    struct proto_type *type = map_get_pointer(&pool->types, hash_bytes(full));
    if (type || !full.data)
        return type && type->is_enum == is_enum ? type : NULL;
    struct arena *arena = &pool->importer->arena;
    type = arena_alloc(arena, sizeof *type);
    if (!type)
        return NULL;
    *type = (struct proto_type){arena_copy(arena, full), (uint32_t)pool->types.count, is_enum};
    return map_put_pointer(&pool->types, hash_bytes(full), type) ? type : NULL;
}

void types_add_member(struct type_pool *pool, const struct proto_type *type, uint32_t number,
                      const struct proto_member *member) {
    struct proto_member *kept = map_get_pointer(&pool->members, member_key(type, number));
    if (kept && !type->is_enum)
        return;
    if (!kept)
        kept = arena_alloc(&pool->importer->arena, sizeof *kept);
    if (kept && map_put_pointer(&pool->members, member_key(type, number), kept))
        *kept = *member;
}

const struct proto_member *types_member(struct type_pool *pool, const struct proto_type *type,
                                        uint32_t number) {
    struct proto_member *member = map_get_pointer(&pool->members, member_key(type, number));
    if (member && UNLIKELY(!member->name_id)) {
        member->name_id = trace_intern(pool->importer->trace, member->name);
        if (member->type_name.size)
            member->type = types_find(pool, member->scope, member->type_name);
        if (member->kind == KIND_NAMED)
            member->kind = member->type && member->type->is_enum ? KIND_ENUM : KIND_MESSAGE;
    }
    return member;
}

static enum field_kind kind_named(struct bytes name) {
    static const char names[KIND_COUNT][sizeof "sfixed32"] = {
        "",        "double",   "float",    "int64",  "uint64", "int32", "fixed64",
        "fixed32", "bool",     "string",   "",       "",       "bytes", "uint32",
        "",        "sfixed32", "sfixed64", "sint32", "sint64"};
    for (size_t kind = KIND_DOUBLE; kind < KIND_COUNT; kind++)
        if (bytes_is(name, names[kind]))
            return (enum field_kind)kind;
    return KIND_NAMED;
}

static struct proto_member parse_field(const struct proto_type *type, struct bytes word) {
    struct proto_member field = {.name = bytes_take_until(&word, ':'), .scope = type->name};
    field.repeated = bytes_take_prefix(&word, "*");
    struct bytes type_name = bytes_take_until(&word, '/');
    field.kind = kind_named(type_name);
    if (bytes_is(word, "pid")) {
        field.meaning = MEANS_PID;
    } else if (word.size) {
        field.meaning = MEANS_FLAGS;
        field.type_name = word;
    } else if (field.kind == KIND_NAMED) {
        field.type_name = type_name;
    }
    return field;
}

static void parse_members(struct type_pool *pool, const struct proto_type *type,
                          struct bytes words) {
    int64_t number = type->is_enum ? 0 : 1;
    struct bytes prefix = NO_BYTES;
    for (struct bytes word; (word = bytes_take_word(&words)).size;) {
        if (bytes_ends_with(word, "*")) {
            prefix = bytes_first(word, word.size - 1);
            continue;
        }
        size_t equals = bytes_find_char(word, '=');
        if (equals != NOT_FOUND && bytes_to_int(bytes_first(word, equals), &number))
            word = bytes_after(word, equals + 1);
        struct proto_member member = {.name = word};
        if (!type->is_enum) {
            member = parse_field(type, word);
        } else if (prefix.size) {
            pool->text.size = 0;
            buffer_append(&pool->text, prefix);
            buffer_append(&pool->text, word);
            member.name = arena_copy(&pool->importer->arena, buffer_bytes(&pool->text));
        }
        types_add_member(pool, type, (uint32_t)number++, &member);
    }
}

void types_add_text(struct type_pool *pool, const char *text) {
    struct bytes package = NO_BYTES;
    for (struct bytes rest = bytes_of(text); rest.size;) {
        struct bytes statement = bytes_take_until(&rest, ';');
        struct bytes keyword = bytes_take_word(&statement);
        struct bytes name = bytes_take_word(&statement);
        if (bytes_is(keyword, "package")) {
            package = name;
            continue;
        }
        const struct proto_type *type =
            types_declare(pool, package, name, bytes_is(keyword, "enum"));
        if (type)
            parse_members(pool, type, statement);
    }
}

static void init_pool(void *state, struct machine *host) {
    struct type_pool *pool = state;
    pool->importer = host->importer;
    types_add_text(pool, sdk_event_types);
    types_add_text(pool, android_event_types);
    types_add_text(pool, chrome_event_types);
    types_add_text(pool, chrome_frame_types);
}

static void destroy_pool(void *state) {
    struct type_pool *pool = state;
    map_free(&pool->types);
    map_free(&pool->members);
    buffer_free(&pool->text);
}

static const struct component pool_component = {sizeof(struct type_pool), .init = init_pool,
                                                .destroy = destroy_pool};

struct type_pool *type_pool_of(struct importer *importer) {
    return machine_component(importer->host, &pool_component);
}
