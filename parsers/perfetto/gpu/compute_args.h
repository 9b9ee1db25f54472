/* The args of a render stage that is a compute kernel. */
#ifndef PARSERS_PERFETTO_GPU_COMPUTE_ARGS_H
#define PARSERS_PERFETTO_GPU_COMPUTE_ARGS_H

#include "parsers/perfetto/packets/packet.h"

/* What holds for every launch of the interned kernel: its names, its registers and the like. */
void compute_args_add_kernel(struct args *args, const struct packet *packet, uint64_t kernel_iid);

/* What holds for one launch: its grid and the like. */
void compute_args_add_launch(struct args *args, const struct packet *packet, struct bytes launch);

#endif
