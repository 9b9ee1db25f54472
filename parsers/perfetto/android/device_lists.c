/* The packets that list what is on an Android device: packages, users, games and feature flags. */
#include "parsers/perfetto/android/device_lists.h"

#include "parsers/perfetto/packets/field_args.h"
#include "parsers/perfetto/packets/message.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/unpacked/android.pb-c.h"
#include "store/schema/system.h"

DEFINE_STAT(packages_list_has_parse_errors, STAT_ERROR,
            "1 if the recorder could not make sense of the list of packages.", .from_trace = true);
DEFINE_STAT(packages_list_has_read_errors, STAT_ERROR,
            "1 if the recorder could not read the list of packages.", .from_trace = true);
DEFINE_STAT(game_intervention_has_parse_errors, STAT_ERROR,
            "1 if the recorder could not make sense of the list of games.", .from_trace = true);
DEFINE_STAT(game_intervention_has_read_errors, STAT_ERROR,
            "1 if the recorder could not read the list of games.", .from_trace = true);
DEFINE_STAT(user_list_errors, STAT_ERROR, "Times that the recorder could not list the users.",
            .from_trace = true);
DEFINE_STAT(android_aflags_errors, STAT_ERROR,
            "Times that the recorder could not read the feature flags.", .from_trace = true);

struct android_lists {
    struct map packages;     /* the names that have a row */
    struct map uid_packages; /* from a uid to the name of its first package */
    struct map user_rows;
};

static void destroy(void *state) {
    struct android_lists *lists = state;
    map_free(&lists->packages);
    map_free(&lists->uid_packages);
    map_free(&lists->user_rows);
}

static const struct component component = {sizeof(struct android_lists), .destroy = destroy};

string_id android_package_of_uid(struct machine *machine, uint32_t uid) {
    const struct android_lists *lists = machine_component(machine, &component);
    return lists
               ? (string_id)map_get(&lists->uid_packages, uid % ANDROID_UIDS_PER_USER, NULL_STRING)
               : NULL_STRING;
}

static void read_packages(const struct packet *packet, const Probe__PackageList *list) {
    struct android_lists *lists = machine_component(packet->machine, &component);
    struct package_list_table *packages = package_list_table(packet->trace);
    stats_set(packet->machine, &stat_packages_list_has_parse_errors, NULL_INT, list->parse_failed);
    stats_set(packet->machine, &stat_packages_list_has_read_errors, NULL_INT, list->read_failed);
    for (size_t i = 0; lists && i < list->n_items; i++) {
        const Probe__Package *package = list->items[i];
        string_id name = trace_intern(packet->trace, bytes_of(package->id));
        if (map_find(&lists->packages, name))
            continue;
        row_id row = table_add_row(&packages->base);
        map_put(&lists->packages, name, row);
        if (!map_find(&lists->uid_packages, (uint64_t)package->owner))
            map_put(&lists->uid_packages, (uint64_t)package->owner, name);
        column_set_string(&packages->package_name, row, name);
        column_set_int(&packages->uid, row, package->owner);
        column_set_int(&packages->debuggable, row, package->is_debuggable);
        column_set_int(&packages->profileable_from_shell, row, package->is_profileable);
        column_set_int(&packages->version_code, row, package->version);
    }
}

DEFINE_MESSAGE_HANDLER(packages_list, PACKET_PACKAGES_LIST, read, probe__package_list,
                       read_packages);

static void read_users(const struct packet *packet, const Probe__UserList *list) {
    struct android_lists *lists = machine_component(packet->machine, &component);
    struct _android_user_list_table *users = _android_user_list_table(packet->trace);
    if (list->status < 0)
        stats_count(packet->machine, &stat_user_list_errors);
    for (size_t i = 0; lists && i < list->n_items; i++) {
        const Probe__User *user = list->items[i];
        row_id row = map_get_row(&lists->user_rows, (uint32_t)user->id);
        if (row == NO_ROW)
            row = table_add_row(&users->base);
        map_put(&lists->user_rows, (uint32_t)user->id, row);
        column_set_int(&users->android_user_id, row, user->id);
        column_set_text(&users->type, row, bytes_of(user->kind));
    }
}

DEFINE_MESSAGE_HANDLER(user_list, PACKET_USER_LIST, read, probe__user_list, read_users);

static void add_game(struct android_game_intervention_list_table *games, const Probe__Game *game) {
    /* By the mode's id, from 1. */
    const struct {
        struct column *supported, *scale, *angle, *fps;
    } modes[] = {
        {&games->standard_mode_supported, &games->standard_mode_downscale,
         &games->standard_mode_use_angle, &games->standard_mode_fps},
        {&games->perf_mode_supported, &games->perf_mode_downscale, &games->perf_mode_use_angle,
         &games->perf_mode_fps},
        {&games->battery_mode_supported, &games->battery_mode_downscale,
         &games->battery_mode_use_angle, &games->battery_mode_fps},
    };
    row_id row = table_add_row(&games->base);
    column_set_text(&games->package_name, row, bytes_of(game->id));
    column_set_int(&games->uid, row, game->owner);
    column_set_int(&games->current_mode, row, game->mode);
    for (size_t i = 0; i < ARRAY_COUNT(modes); i++)
        column_set_int(modes[i].supported, row, 0);
    for (size_t i = 0; i < game->n_modes; i++) {
        const Probe__GameMode *mode = game->modes[i];
        if (mode->id < 1 || mode->id > ARRAY_COUNT(modes))
            continue;
        column_set_int(modes[mode->id - 1].supported, row, 1);
        column_set_real(modes[mode->id - 1].scale, row, mode->scale);
        column_set_int(modes[mode->id - 1].angle, row, mode->uses_angle);
        column_set_real(modes[mode->id - 1].fps, row, mode->frame_rate);
    }
}

static void read_games(const struct packet *packet, const Probe__GameList *list) {
    stats_set(packet->machine, &stat_game_intervention_has_parse_errors, NULL_INT,
              list->parse_failed);
    stats_set(packet->machine, &stat_game_intervention_has_read_errors, NULL_INT,
              list->read_failed);
    for (size_t i = 0; i < list->n_items; i++)
        add_game(android_game_intervention_list_table(packet->trace), list->items[i]);
}

DEFINE_MESSAGE_HANDLER(game_list, PACKET_ANDROID_GAME_INTERVENTION_LIST, read, probe__game_list,
                       read_games);

static void add_flag(struct _android_aflags_table *flags, int64_t ts, const Probe__Flag *flag) {
    static const char *const accesses[] = {NULL, "read-only", "read-write"};
    static const char *const origins[] = {NULL, "default", "server", "local"};
    static const char *const backends[] = {NULL, "none", "aconfigd", "device_config"};
    static const char *const types[] = {NULL, "boolean", "integer"};
    const char *other = "unspecified";
    row_id row = table_add_row(&flags->base);
    column_set_int(&flags->ts, row, ts);
    column_set_text(&flags->package, row, bytes_of(flag->package_name));
    column_set_text(&flags->name, row, bytes_of(flag->id));
    column_set_text(&flags->flag_namespace, row, bytes_of(flag->space));
    column_set_text(&flags->container, row, bytes_of(flag->shipped_in));
    column_set_text(&flags->value, row, bytes_of(flag->now));
    column_set_text(&flags->staged_value, row, bytes_of(flag->after_reboot));
    column_set_text(&flags->permission, row, bytes_of(NAME_OR(accesses, flag->access, other)));
    column_set_text(&flags->value_picked_from, row,
                    bytes_of(NAME_OR(origins, flag->origin, other)));
    column_set_text(&flags->storage_backend, row,
                    bytes_of(NAME_OR(backends, flag->backend, other)));
    column_set_text(&flags->type, row, bytes_of(NAME_OR(types, flag->value_type, other)));
}

static void parse_flags(const struct packet *packet, const Probe__FlagList *list) {
    if (list->failure) {
        struct args args = {0};
        args_add_text(packet->trace, &args, "error", bytes_of(list->failure));
        stats_log(packet->machine, &stat_android_aflags_errors, packet->ts, &args);
        args_free(&args);
        return;
    }
    for (size_t i = 0; i < list->n_items; i++)
        add_flag(_android_aflags_table(packet->trace), packet->ts, list->items[i]);
}

DEFINE_MESSAGE_HANDLER(android_aflags, PACKET_ANDROID_AFLAGS, parse, probe__flag_list, parse_flags);
