#include "parsers/perfetto/chrome/chrome.h"

#include "parsers/trackers/process_tracker.h"
#include "store/schema/track_events.h"

enum {
    TYPE_RENDERER = 2,
    TYPE_EXTENSION_RENDERER = 40,
};

/* How far a process's descriptor may be from a list that has the process. */
#define DESCRIPTOR_SLACK_NS 200000000

/* Each list is by type, from 1, and has a bar after every name. */
static const char thread_names[] =
    "CrProcessMain|ChromeIOThread|ThreadPoolBackgroundWorker&|ThreadPoolForegroundWorker&|"
    "ThreadPoolSingleThreadForegroundBlocking&|ThreadPoolSingleThreadBackgroundBlocking&|"
    "ThreadPoolService|Compositor|VizCompositorThread|CompositorTileWorker&|ServiceWorkerThread&|"
    "NetworkService|Chrome_ChildIOThread|Chrome_IOThread|CrBrowserMain|CrRendererMain|"
    "CrUtilityMain|CrGpuMain|CacheThread_BlockFile|Media|AudioOutputDevice|AudioInputDevice|"
    "GpuMemoryThread|GpuVSyncThread|DXVAVideoDecoderThread|BrowserWatchdog|WebRTC_Network|"
    "Window owner thread|WebRTC_Signaling|WebRTC_Worker|CrPPAPIMain|GpuWatchdog|swapper|"
    "Gamepad polling thread|WebCrypto|Database thread|Proxy Resolver|Chrome_DevToolsADBThread|"
    "NetworkConfigWatcher|wasapi_render_thread|LoaderLockSampler|VSyncThread||||||||MemoryInfra|"
    "StackSamplingProfiler|CompositorGpuThread|";

/* A name with a dot in it is the interface of a service. */
static const char process_names[] =
    "Browser|Renderer|Utility|Zygote|SandboxHelper|Gpu|PpapiPlugin|PpapiBroker|"
    "network.mojom.NetworkService|tracing.mojom.TracingService|storage.mojom.StorageService|"
    "audio.mojom.AudioService|data_decoder.mojom.DataDecoderService|chrome.mojom.UtilWin|"
    "proxy_resolver.mojom.ProxyResolverFactory|media.mojom.CdmServiceBroker|"
    "video_capture.mojom.VideoCaptureService|unzip.mojom.Unzipper|"
    "mirroring.mojom.MirroringService|patch.mojom.FilePatcher|chromeos.tts.mojom.TtsService|"
    "printing.mojom.PrintingService|quarantine.mojom.Quarantine|"
    "chromeos.local_search_service.mojom.LocalSearchService|"
    "chromeos.assistant.mojom.AssistantAudioDecoderFactory|chrome.mojom.FileUtilService|"
    "printing.mojom.PrintCompositor|paint_preview.mojom.PaintPreviewCompositorCollection|"
    "media.mojom.SpeechRecognitionService|device.mojom.XRDeviceService|chrome.mojom.UtilReadIcon|"
    "language_detection.mojom.LanguageDetectionService|sharing.mojom.Sharing|"
    "chrome.mojom.MediaParserFactory|qrcode_generator.mojom.QRCodeService|"
    "chrome.mojom.ProfileImport|chromeos.ime.mojom.ImeService|recording.mojom.RecordingService|"
    "shape_detection.mojom.ShapeDetectionService|Extension Renderer|"
    "media.mojom.MediaFoundationServiceBroker|PROCESS_RENDERER_TOP_WEBUI|";

static struct bytes name_in(const char *list, uint64_t type) {
    struct bytes name = NO_BYTES;
    for (struct bytes rest = bytes_of(list); type && rest.data; type--)
        name = bytes_take_until(&rest, '|');
    return name.size ? name : NO_BYTES;
}

string_id chrome_thread_name(struct trace *trace, uint64_t type) {
    return trace_intern(trace, name_in(thread_names, type));
}

string_id chrome_name_process(struct machine *machine, row_id upid, uint64_t type) {
    struct bytes text = name_in(process_names, type);
    if (!text.data)
        return NULL_STRING;
    string_id name = trace_intern_printf(
        machine->trace, "%s%.*s", bytes_contains(text, ".") ? "Service: " : "", BYTES_FORMAT(text));
    process_set_name(machine, upid, name,
                     type == TYPE_RENDERER || type == TYPE_EXTENSION_RENDERER
                         ? PROCESS_NAME_RENDERER_LABEL
                         : PROCESS_NAME_CHROME_LABEL);
    return name;
}

typedef VEC(int64_t) time_list;

struct sightings {
    time_list listed, described;
};

struct roll_call {
    struct trace *trace;
    time_list lists;
    VEC(struct sightings) processes; /* by upid */
};

/* The first time that is not before `ts`, or NULL_INT. */
static int64_t first_from(const time_list *times, int64_t ts) {
    size_t low = 0;
    for (size_t high = times->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (times->items[middle] < ts)
            low = middle + 1;
        else
            high = middle;
    }
    return low < times->count ? times->items[low] : NULL_INT;
}

static void report_last_gap(struct roll_call *roll, row_id upid) {
    const struct sightings *process = &roll->processes.items[upid];
    for (size_t i = process->listed.count; i-- > 0;) {
        int64_t listed = process->listed.items[i];
        int64_t next = first_from(&process->described, saturating_sub(listed, DESCRIPTOR_SLACK_NS));
        if (next == NULL_INT)
            next = first_from(&roll->lists, saturating_add(listed, 1));
        else if (next <= saturating_add(listed, DESCRIPTOR_SLACK_NS))
            continue;
        struct experimental_missing_chrome_processes_table *table =
            experimental_missing_chrome_processes_table(roll->trace);
        row_id row = table_add_row(&table->base);
        column_set_row(&table->upid, row, upid);
        column_set_int(&table->reliable_from, row, next);
        return;
    }
}

static void init_roll_call(void *state, struct machine *machine) {
    ((struct roll_call *)state)->trace = machine->trace;
}

static void finish_roll_call(void *state) {
    struct roll_call *roll = state;
    for (row_id upid = 0; upid < roll->processes.count; upid++)
        report_last_gap(roll, upid);
}

static void destroy_roll_call(void *state) {
    struct roll_call *roll = state;
    VEC_FOR_EACH (&roll->processes, process) {
        VEC_FREE(&process->listed);
        VEC_FREE(&process->described);
    }
    VEC_FREE(&roll->processes);
    VEC_FREE(&roll->lists);
}

static const struct component roll_call_component = {
    sizeof(struct roll_call), .init = init_roll_call, .at[PHASE_LAST_EVENTS] = finish_roll_call,
    .destroy = destroy_roll_call};

/* With room for that process, or NULL. */
static struct roll_call *roll_call_for(struct machine *machine, row_id upid) {
    struct roll_call *roll = load_component(machine->importer, &roll_call_component);
    return roll && upid != NO_ROW && VEC_EXTEND(&roll->processes, (size_t)upid + 1) ? roll : NULL;
}

void chrome_process_listed(struct machine *machine, int64_t ts, int64_t pid) {
    row_id upid = process_get(machine, pid);
    struct roll_call *roll = roll_call_for(machine, upid);
    if (roll && VEC_PUSH(&roll->lists, ts))
        VEC_PUSH(&roll->processes.items[upid].listed, ts);
}

void chrome_process_described(struct machine *machine, int64_t ts, row_id upid) {
    struct roll_call *roll = roll_call_for(machine, upid);
    if (roll)
        VEC_PUSH(&roll->processes.items[upid].described, ts);
}
