"""Chrome's memory-infra dumps."""

from traces.proto import message, packet


def node(node_id, path, size=None, **fields):
    return message(nodes_2=message(id_1=node_id, name_2=path, size_4=size, **fields))


def owns(source, target, importance=0, **fields):
    edge = message(source_1=source, target_2=target, importance_3=importance, **fields)
    return message(edges_3=edge)


def dump(ts, pid, *parts, level=None):
    """The packet of one process, with its nodes and edges."""
    process = message(pid_1=pid) + b"".join(parts)
    return packet(ts, snapshot_73=message(level_2=level, processes_3=process))
