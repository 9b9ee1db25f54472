/* Calls out of the kernel: into Qualcomm's secure monitor, the Trusty TEE and the pKVM hypervisor.
 */
#include "parsers/trackers/ftrace/rules/rule.h"

static const struct track_kind hypervisor = {"pkvm_hypervisor", .dimensions = {{"cpu"}},
                                             "pkVM Hypervisor CPU {cpu}"};

#define TRUSTY(event, action, ...) \
    { "trusty_" event, action, .category = "tipc", __VA_ARGS__ }

/* Why the hypervisor was entered. Its events have a prefix in newer kernels. */
#define HYPERVISOR_REASON(reason, details)                                                        \
    {                                                                                             \
        reason " hypervisor_" reason, RULE_ANNOTATE, &hypervisor,                                 \
            .category = "pkvm_hyp", .name = "hyp", .args = "hyp_enter_reason=" reason "," details \
    }

/* clang-format off */
static const struct ftrace_rule rules[] = {
    {"scm_call_start", RULE_BEGIN, .name = "scm id={x0:hex}"},
    {"scm_call_end", RULE_END},

    TRUSTY("smc", RULE_BEGIN, .name = "trusty_smc:r0= {r0}"),
    TRUSTY("std_call32", RULE_BEGIN, .name = "trusty_std"),
    TRUSTY("share_memory", RULE_BEGIN,
           .name = "trusty_share_mem: len= {len} nents= {nents} lend= {lend}"),
    TRUSTY("reclaim_memory", RULE_BEGIN, .name = "trusty_reclaim_mem: id={id}"),
    TRUSTY("ipc_connect", RULE_BEGIN, .name = "tipc_connect: {port}"),
    TRUSTY("ipc_read", RULE_BEGIN, .name = "tipc_read: {srv_name}"),
    {"trusty_smc_done trusty_std_call32_done trusty_share_memory_done trusty_reclaim_memory_done "
     "trusty_ipc_connect_end trusty_ipc_read_end", RULE_END, .category = "tipc"},
    TRUSTY("smc_done", RULE_INSTANT, .name = "trusty_smc_done:r0= {ret}"),
    TRUSTY("std_call32_done", RULE_INSTANT, .name = "trusty_err_std: err= {ret}",
           .when = "{ret} < 0"),
    TRUSTY("share_memory_done", RULE_INSTANT,
           .name = "trusty_share_mem: handle= {handle} ret= {ret}"),
    TRUSTY("reclaim_memory_done", RULE_INSTANT, .name = "trusty_reclaim_mem_err: err= {ret}",
           .when = "{ret} < 0"),
    TRUSTY("ipc_connect_end", RULE_INSTANT, .name = "tipc_err_connect:err= {err}",
           .when = "{err} != 0"),
    TRUSTY("ipc_read_end", RULE_INSTANT, .name = "tipc_err_read:len_or_err= {len_or_err}",
           .when = "{len_or_err} <= 0"),
    TRUSTY("ipc_write", RULE_INSTANT, .name = "tipc_write: {srv_name}", .when = "{shm_cnt} == 0"),
    TRUSTY("ipc_write", RULE_INSTANT, .name = "tipc_write: {srv_name} shm_cnt:[{shm_cnt}]",
           .when = "{shm_cnt} != 0"),
    TRUSTY("ipc_write", RULE_INSTANT, .name = "tipc_err_write:len_or_err= {len_or_err}",
           .when = "{len_or_err} < 0"),
    TRUSTY("ipc_poll", RULE_INSTANT, .name = "tipc_poll: {srv_name}"),
    TRUSTY("ipc_rx", RULE_INSTANT, .name = "tipc_rx"),
    TRUSTY("ipc_handle_event", RULE_INSTANT,
           .name = "{:event}: chan={chan} srv_name={srv_name} event={event_id}"),
    TRUSTY("irq", RULE_INSTANT, .name = "{:event}: irq= {irq}"),
    TRUSTY("enqueue_nop", RULE_INSTANT, .name = "{:event}: arg1= {arg1} arg2= {arg2} arg3={arg3}"),

    {"hyp_enter hypervisor_hyp_enter", RULE_BEGIN, &hypervisor, .category = "pkvm_hyp",
     .name = "hyp"},
    {"hyp_exit hypervisor_hyp_exit", RULE_END, &hypervisor},
    HYPERVISOR_REASON("host_hcall", "id, invalid"),
    HYPERVISOR_REASON("host_smc", "id, forwarded"),
    HYPERVISOR_REASON("host_mem_abort", "esr, addr"),
    HYPERVISOR_REASON("host_ffa_call", "func_id, handled, err"),
    HYPERVISOR_REASON("iommu_idmap", "from, to, prot"),
    HYPERVISOR_REASON("iommu_idmap_complete", "map={map:bool}"),
    HYPERVISOR_REASON("psci_mem_protect", "count, was"),
    HYPERVISOR_REASON("vcpu_illegal_trap", "esr"),
};
/* clang-format on */

DEFINE_FTRACE_RULES(secure, rules);
