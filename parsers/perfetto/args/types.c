#include "parsers/perfetto/args/types.h"

enum {
    MAX_TYPE_NAME_SIZE = 1024
};

struct type_pool {
    struct importer *importer;
    struct string_pool names;
    struct map types;   /* by the id of the name */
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

static const struct proto_type *add_type(struct type_pool *pool, struct bytes full_name,
                                         bool is_enum, const struct descriptor *built_in) {
    string_id id = string_pool_intern(&pool->names, full_name);
    struct proto_type *type = id ? arena_alloc(&pool->importer->arena, sizeof *type) : NULL;
    if (!type)
        return NULL;
    *type = (struct proto_type){string_pool_get(&pool->names, id), id, is_enum, built_in};
    return map_put_pointer(&pool->types, id, type) ? type : NULL;
}

static const struct proto_type *type_named(struct type_pool *pool, struct bytes full_name) {
    const struct proto_type *type =
        map_get_pointer(&pool->types, string_pool_find(&pool->names, full_name));
    const struct descriptor *built_in = type ? NULL : descriptor_find(full_name);
    return built_in ? add_type(pool, full_name, built_in->is_enum, built_in) : type;
}

const struct proto_type *types_find(struct type_pool *pool, struct bytes scope, struct bytes name) {
    if (bytes_take_prefix(&name, "."))
        scope = NO_BYTES;
    for (size_t size = min_size(scope.size, MAX_TYPE_NAME_SIZE); size != NOT_FOUND;
         size = bytes_find_last_char(bytes_first(scope, size), '.')) {
        const struct proto_type *type =
            type_named(pool, qualify(pool, bytes_first(scope, size), name));
        if (type)
            return type;
    }
    return NULL;
}

const struct proto_type *types_declare(struct type_pool *pool, struct bytes scope,
                                       struct bytes name, bool is_enum) {
    struct bytes full = qualify(pool, scope, name);
    const struct proto_type *type = type_named(pool, full);
    if (type)
        return type->is_enum == is_enum ? type : NULL;
    return add_type(pool, full, is_enum, NULL);
}

static struct proto_member *keep_member(struct type_pool *pool, const struct proto_type *type,
                                        uint32_t number, const struct proto_member *member) {
    struct proto_member *kept = arena_alloc(&pool->importer->arena, sizeof *kept);
    if (!kept || !map_put_pointer(&pool->members, member_key(type, number), kept))
        return NULL;
    *kept = *member;
    return kept;
}

static struct proto_member *find_member(struct type_pool *pool, const struct proto_type *type,
                                        uint32_t number) {
    struct proto_member *member = map_get_pointer(&pool->members, member_key(type, number));
    const struct descriptor_member *built_in =
        !member && type->built_in ? descriptor_member(type->built_in, number) : NULL;
    if (LIKELY(!built_in))
        return member;
    const struct descriptor *own_type = descriptor_of_field(built_in);
    return keep_member(
        pool, type, number,
        &(struct proto_member){.name = descriptor_text(built_in->name),
                               .kind = built_in->kind,
                               .meaning = built_in->meaning,
                               .repeated = built_in->repeated,
                               .type_name = own_type ? descriptor_text(own_type->name) : NO_BYTES});
}

void types_add_member(struct type_pool *pool, const struct proto_type *type, uint32_t number,
                      const struct proto_member *member) {
    if (type->is_enum || !find_member(pool, type, number))
        keep_member(pool, type, number, member);
}

const struct proto_member *types_member(struct type_pool *pool, const struct proto_type *type,
                                        uint32_t number) {
    struct proto_member *member = find_member(pool, type, number);
    if (member && UNLIKELY(!member->name_id)) {
        member->name_id = trace_intern(pool->importer->trace, member->name);
        if (member->type_name.size)
            member->type = types_find(pool, member->scope, member->type_name);
        if (!member->kind)
            member->kind = member->type && member->type->is_enum ? KIND_ENUM : KIND_MESSAGE;
    }
    return member;
}

static void init_pool(void *state, struct machine *host) {
    ((struct type_pool *)state)->importer = host->importer;
}

static void destroy_pool(void *state) {
    struct type_pool *pool = state;
    string_pool_free(&pool->names);
    map_free(&pool->types);
    map_free(&pool->members);
    buffer_free(&pool->text);
}

static const struct component pool_component = {sizeof(struct type_pool), .init = init_pool,
                                                .destroy = destroy_pool};

struct type_pool *type_pool_of(struct importer *importer) {
    return load_component(importer, &pool_component);
}
