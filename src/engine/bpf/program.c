#include "engine/bpf/program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/embed.h"
#include "base/log.h"
#include "base/text.h"
#include "host/bpf_refusal.h"

PV_EMBED(object_file, PV_BPF_OBJECT);

enum {
    /* With user space woken at a quarter, the rest holds 30 ms of the largest native stacks at
     * 1 kHz, or 1,600 stacks of 32 Python frames. */
    RING_SIZE = 2 << 20,
    NATIVE_RING_SIZE = 8 << 20,
    WAKE_FRACTION = 4,
    /* When everyone is sampled: some 25 stacks for each CPU, which is a second of them. */
    RING_SIZE_A_CPU = 512 << 10,
    RING_SIZE_LIMIT = 64 << 20,
    LOG_TAIL = 8 << 10, /* a verifier's log can have megabytes, and its end says what is wrong */
};

struct pv_bpf_program {
    struct bpf_object *object;
    struct ring_buffer *ring;
    int program_fd, ring_fd, processes_fd, drops_fd;
    size_t ring_size, drained;
    pv_bpf_receiver *receiver;
    void *context;
};

/* libbpf's callback takes no context. */
static struct pv_text *complaints;

PV_PRINTF(2, 0)
static int keep_complaint(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (complaints && level == LIBBPF_WARN) {
        PV_AUTO_FREE char *text = pv_vsprintf(format, arguments);
        pv_text_add(complaints, text);
    }
    return 0;
}

static struct pv_error *explain(const struct pv_text *log, int number)
{
    struct pv_cursor tail = pv_cursor_over(pv_text_string(log), pv_text_length(log)), line;
    if (tail.left > LOG_TAIL && pv_cursor_skip(&tail, tail.left - LOG_TAIL))
        pv_cursor_until(&tail, '\n', &line);
    while (pv_cursor_until(&tail, '\n', &line))
        pv_log_detail("%.*s", (int)line.left, line.next);
    bool has_verdict = strstr(pv_text_string(log), "BEGIN PROG LOAD LOG") != NULL;
    return pv_bpf_explain(has_verdict ? PV_BPF_STEP_VERIFY : PV_BPF_STEP_LOAD, number);
}

static int pass_record(void *context, void *bytes, size_t size)
{
    struct pv_bpf_program *program = context;
    program->receiver(program->context, pv_cursor_over(bytes, size));
    program->drained += size;
    return program->drained > program->ring_size ? -EAGAIN : 0;
}

static struct bpf_map *map_named(const struct pv_bpf_program *program, const char *name)
{
    return bpf_object__find_map_by_name(program->object, name);
}

/* These return 0, or set errno. */
static int open_object(struct pv_bpf_program *program, const struct pv_bpf_settings *settings)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "pitviper");
    program->object =
        bpf_object__open_mem(object_file, (size_t)(object_file_end - object_file), &options);
    if (!program->object)
        return -1;
    return bpf_map__set_max_entries(map_named(program, "pv_ring"), (__u32)program->ring_size)
               ?: bpf_map__set_initial_value(map_named(program, ".rodata.settings"), settings,
                                             sizeof(*settings));
}

static int load_object(struct pv_bpf_program *program)
{
    /* Before Linux 5.11 libbpf raises this limit, which a launched program would inherit. */
    struct rlimit memlock;
    bool is_known = getrlimit(RLIMIT_MEMLOCK, &memlock) == 0;
    int result = bpf_object__load(program->object);
    if (is_known)
        setrlimit(RLIMIT_MEMLOCK, &memlock);
    if (result) {
        errno = -result;
        return result;
    }
    program->program_fd = bpf_program__fd(bpf_object__next_program(program->object, NULL));
    program->ring_fd = bpf_map__fd(map_named(program, "pv_ring"));
    program->processes_fd = bpf_map__fd(map_named(program, "pv_processes"));
    program->drops_fd = bpf_map__fd(map_named(program, ".data.drops"));
    program->ring = ring_buffer__new(program->ring_fd, pass_record, program, NULL);
    return program->ring ? 0 : -1;
}

static size_t ring_size_for(const struct pv_bpf_settings *settings)
{
    size_t size = settings->native ? NATIVE_RING_SIZE : RING_SIZE;
    long cpu_count = settings->everyone ? sysconf(_SC_NPROCESSORS_ONLN) : 1;
    while (size < RING_SIZE_LIMIT && (long)(size / RING_SIZE_A_CPU) < cpu_count)
        size *= 2;
    return size;
}

struct pv_error *pv_bpf_program_load(struct pv_bpf_settings settings, pv_bpf_receiver *receiver,
                                     void *context, struct pv_bpf_program **loaded)
{
    PV_TRY(pv_bpf_check_host());
    struct stat pid_namespace;
    if (stat("/proc/self/ns/pid", &pid_namespace) != 0)
        return pv_error_remedy(pv_error_errno(errno, "cannot find pitviper's own PID namespace"),
                               "mount that namespace's /proc");
    PV_AUTO_PTR(pv_bpf_program) program = PV_NEW(struct pv_bpf_program);
    program->receiver = receiver;
    program->context = context;
    program->ring_size = ring_size_for(&settings);
    settings.wake_level = program->ring_size / WAKE_FRACTION;
    settings.pid_namespace = (__u32)pid_namespace.st_ino;
    settings.own_pid = (__u32)getpid();

    PV_AUTO(pv_text) log = {0};
    complaints = &log;
    libbpf_set_print(keep_complaint);
    int result = open_object(program, &settings) ?: load_object(program);
    complaints = NULL;
    if (result)
        return explain(&log, errno);
    *loaded = PV_TAKE(program);
    return NULL;
}

void pv_bpf_program_free(struct pv_bpf_program *program)
{
    ring_buffer__free(program->ring);
    bpf_object__close(program->object);
    free(program);
}

int pv_bpf_program_fd(const struct pv_bpf_program *program)
{
    return program->program_fd;
}

int pv_bpf_program_ring_fd(const struct pv_bpf_program *program)
{
    return program->ring_fd;
}

void pv_bpf_program_drain(struct pv_bpf_program *program)
{
    program->drained = 0;
    ring_buffer__consume(program->ring);
}

bool pv_bpf_program_set_process(struct pv_bpf_program *program, pid_t pid,
                                const struct pv_bpf_process *process)
{
    return bpf_map_update_elem(program->processes_fd, &pid, process, BPF_ANY) == 0;
}

void pv_bpf_program_remove_process(struct pv_bpf_program *program, pid_t pid)
{
    bpf_map_delete_elem(program->processes_fd, &pid);
}

struct pv_bpf_drops pv_bpf_program_drops(const struct pv_bpf_program *program)
{
    struct pv_bpf_drops drops = {0};
    bpf_map_lookup_elem(program->drops_fd, &(__u32){0}, &drops);
    return drops;
}
