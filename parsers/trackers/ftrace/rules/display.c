/* The display controller and panel of Pixel phones. */
#include "parsers/trackers/ftrace/rules/rule.h"

#define DISPLAY_TRACK(type, name) SLICE_TRACK(type, {{"display_id"}}, name "[{display_id}]")
#define PANEL_TRACK(type, name) SLICE_TRACK(type, {{"panel_index"}}, name "[{panel_index}]")

#define LATE_FRAME(fault, more)                                                              \
    {                                                                                        \
        "dpu_disp_" fault, RULE_INSTANT, PANEL_TRACK("disp_" fault, fault), {"{output_id}"}, \
            .name = (fault),                                                                 \
            .args = "display_id, output_id={output_id:int}, frames_pending, te_count" more   \
    }

#define REFRESH_ARGS "min_rr={min_rr:int}, max_rr={max_rr:int}, te_freq={te_freq:int}"

static const struct track_kind vblank = {"disp_vblank_irq_enable", .dimensions = {{"display_id"}},
                                         "vblank_irq_en[{display_id}]"};

/* clang-format off */
static const struct ftrace_rule rules[] = {
    {"dpu_disp_dpu_underrun", RULE_INSTANT, DISPLAY_TRACK("disp_dpu_underrun", "underrun"),
     {"{id}"}, .name = "disp_dpu_underrun", .args = "vsync_count, pending_frame={frames_pending}"},
    {"dpu_disp_dpu_line_underrun", RULE_INSTANT,
     DISPLAY_TRACK("disp_dpu_line_underrun", "line_underrun"), {"{id}"},
     .name = "disp_line_dpu_underrun", .args = "vsync_count, frames_pending"},
    {"dpu_disp_vblank_irq_enable", RULE_BEGIN, &vblank, {"{output_id}"}, .when = "{enable} != 0",
     .name = "disp_vblank_irq_enable", .args = "display_id={id}, output_id"},
    {"dpu_disp_vblank_irq_enable", RULE_END, &vblank, {"{output_id}"}, .when = "{enable} == 0"},
    LATE_FRAME("frame_start_timeout", ""),
    LATE_FRAME("frame_start_missing", ""),
    LATE_FRAME("frame_done_timeout", ", during_disable={during_disable:int}"),
    LATE_FRAME("frame_done_missing", ""),

    {"gram_collision", RULE_INSTANT, PANEL_TRACK("ddic_underrun", "ddic_underrun"),
     {"{panel_index}"}, .name = "ddic_underrun", .args = "collision_cnt={collision_cnt:int}"},
    {"panel_settings_lite", RULE_INSTANT, PANEL_TRACK("panel_settings_lite", "panel_settings_lite"),
     {"{panel_index}"}, .name = "{:event}", .args = "vrr={vrr:bool}," REFRESH_ARGS},
    {"panel_settings_full", RULE_INSTANT, PANEL_TRACK("panel_settings_full", "panel_settings_full"),
     {"{panel_index}"}, .name = "{:event}",
     .args = "hbm={hbm:bool}, irc={irc:int}, h_pwm={h_pwm:bool}, fi_auto={fi_auto:bool},"
             "fi_manual={fi_manual:bool}, early_exit={early_exit:bool}," REFRESH_ARGS},
};
/* clang-format on */

DEFINE_FTRACE_RULES(display, rules);
