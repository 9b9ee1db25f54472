"""Writers of Perfetto's GPU packets."""

from traces.proto import message, packet

GRAPHICS, COMPUTE = 1, 2


def gpu_info(*gpus, **fields):
    """From (name, vendor, architecture) tuples."""
    described = [message(name_1=name, vendor_2=by, architecture_4=of) for name, by, of in gpus]
    return packet(gpu_info_128=message(gpus_1=described), **fields)


def specifications(*specs, interned=b"", **fields):
    """Interns (name, category) tuples as queues or stages 1, 2 and so on."""
    entries = [
        message(iid_1=iid, name_2=name, description_3=f"about {name}", category_4=category)
        for iid, (name, category) in enumerate(specs, 1)
    ]
    data = message(gpu_specifications_24=entries) + interned
    return packet(sequence_flags_13=1, interned_data_12=data, **fields)


def stage_event(ts, sequence=1, machine=None, **fields):
    return packet(ts, sequence, machine_id_98=machine, gpu_render_stage_event_53=message(**fields))


def stage(ts, dur, queue, kind, gpu=0, event_id=0, **fields):
    """A render stage whose queue and kind are interned."""
    return stage_event(
        ts,
        event_id_1=event_id,
        duration_2=dur,
        gpu_id_11=gpu,
        queue_13=queue,
        stage_14=kind,
        **fields,
    )


def host_thread(pid, name):
    """Describes the main thread of a process, as track `pid`."""
    thread = message(pid_1=pid, tid_2=pid, thread_name_5=name)
    return packet(track_descriptor_60=message(uuid_1=pid, thread_4=thread))


def host_slice(ts, dur, track, name, submits=None, awaits=None):
    """The two packets of a slice, which may refer to render stages by their event ids."""
    correlation = message(submitted_1=submits, awaited_2=awaits) or None
    begin = message(type_9=1, track_11=track, name_23=name, gpu_correlation_3000=correlation)
    end = message(type_9=2, track_11=track)
    return [packet(ts, track_event_11=begin), packet(ts + dur, track_event_11=end)]


def queue_submit(ts, pid, submission, buffers=None):
    submit = message(duration_1=5, pid_2=pid, tid_3=pid, buffers_5=buffers, submission_6=submission)
    return packet(ts, vulkan_api_event_65=message(vk_queue_submit_2=submit))
