#include "source/bpf/program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/embed.h"
#include "base/log.h"
#include "base/text.h"
#include "host/bpf_refusal.h"
#include "source/bpf/interrupters.h"

PV_EMBED(object_file, PV_BPF_OBJECT);

enum {
    /* With user space woken at a quarter, the rest holds 30 ms of the largest native stacks at
     * 1 kHz, or 1,600 stacks of 32 Python frames. */
    RING_SIZE = 2 << 20,
    NATIVE_RING_SIZE = 8 << 20,
    WAKE_FRACTION = 4,
    /* That is for so many CPUs. The agent's rate is far lower, so its ring serves more. */
    CPUS_A_RING = 4,
    CPUS_A_RING_OF_EVERYONE = 16,
    RING_SIZE_LIMIT = 64 << 20,
    LOG_TAIL = 8 << 10, /* a verifier's log can have megabytes, and its end says what is wrong */
};

struct pv_bpf_program {
    struct bpf_object *object; /* only while it is loaded */
    struct ring_buffer *ring;
    struct pv_bpf_drops taken;
    int entry_fds[PV_BPF_ENTRY_COUNT]; /* of its link, once it is attached */
    int map_fds[PV_BPF_MAP_COUNT];
    size_t ring_size, drained;
    pv_bpf_callback *receiver;
    void *context;
};

struct part {
    const char *name;
    bool (*is_needed)(const struct pv_bpf_settings *settings); /* NULL if it always is */
    const char *tracepoint; /* of an entry point, unless BTF tells it */
};

static bool follows_children(const struct pv_bpf_settings *settings)
{
    return settings->subprocesses || settings->follows_launchers;
}

static bool follows_memory(const struct pv_bpf_settings *settings)
{
    return settings->follows_memory;
}

static bool reads_labels(const struct pv_bpf_settings *settings)
{
    return settings->reads_labels;
}

static bool watches_scheduler(const struct pv_bpf_settings *settings)
{
    return settings->wait_rate;
}

static bool finds_wakers(const struct pv_bpf_settings *settings)
{
    return settings->finds_wakers;
}

static const struct part entries[PV_BPF_ENTRY_COUNT] = {
    [PV_BPF_ON_TIMER] = {.name = "pitviper_sample"},
    [PV_BPF_ON_EXEC] = {"pitviper_exec", follows_children, .tracepoint = "sched_process_exec"},
    [PV_BPF_ON_FAULT] = {"pitviper_fault", .is_needed = follows_memory},
    [PV_BPF_ON_SYSCALL] = {"pitviper_syscall", follows_memory, .tracepoint = "sys_exit"},
    [PV_BPF_ON_WATCHPOINT] = {"pitviper_watch", .is_needed = follows_memory},
    [PV_BPF_ON_TIMER_EXIT] = {"pitviper_timer_exit", finds_wakers, "hrtimer_expire_exit"},
    [PV_BPF_ON_TIMER_ENTRY] = {"pitviper_timer_entry", finds_wakers, "hrtimer_expire_entry"},
    [PV_BPF_ON_SOFTIRQ_EXIT] = {"pitviper_softirq_exit", finds_wakers, "softirq_exit"},
    [PV_BPF_ON_SOFTIRQ_ENTRY] = {"pitviper_softirq_entry", finds_wakers, "softirq_entry"},
    [PV_BPF_ON_INTERRUPT] = {"pitviper_interrupt", watches_scheduler, PV_SELF_INTERRUPT_TRACEPOINT},
    [PV_BPF_ON_WAKING] = {"pitviper_waking", .is_needed = watches_scheduler},
    [PV_BPF_ON_SWITCH] = {"pitviper_switch", .is_needed = watches_scheduler},
};

static const struct part maps[PV_BPF_MAP_COUNT] = {
    [PV_BPF_MAP_RING] = {.name = "pv_ring"},
    [PV_BPF_MAP_PROCESSES] = {.name = "pv_processes"},
    [PV_BPF_MAP_DROPS] = {.name = ".data.drops"},
    [PV_BPF_MAP_WATCH] = {".data.watch", .is_needed = watches_scheduler},
    [PV_BPF_MAP_THREADS] = {"pv_threads", .is_needed = watches_scheduler},
    [PV_BPF_MAP_INTERRUPTERS] = {"pv_interrupters", .is_needed = watches_scheduler},
    [PV_BPF_MAP_LABEL_PLANS] = {"pv_label_plans", .is_needed = reads_labels},
};

/* Those that only some entry points use, and user space does not. */
static const struct part inner_maps[] = {
    {"pv_process_slots", .is_needed = watches_scheduler},
    {"pv_this_request", .is_needed = watches_scheduler},
    {"pv_this_handlers", .is_needed = finds_wakers},
    {"pv_this_search", .is_needed = reads_labels},
    {"pv_these_touches", .is_needed = follows_memory},
    {"pv_this_memory_cpu", .is_needed = follows_memory},
};

static bool is_needed(const struct part *part, const struct pv_bpf_settings *settings)
{
    return !part->is_needed || part->is_needed(settings);
}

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

static struct bpf_program *program_named(const struct pv_bpf_program *program, const char *name)
{
    return bpf_object__find_program_by_name(program->object, name);
}

/* Each takes memory, and while loading a descriptor. The verifier drops code that the settings
 * rule out, which may refer to a map that is left out. */
static void choose_maps(struct pv_bpf_program *program, const struct part *parts, size_t count,
                        const struct pv_bpf_settings *settings)
{
    for (size_t i = 0; i < count; i++)
        bpf_map__set_autocreate(map_named(program, parts[i].name), is_needed(&parts[i], settings));
}

/* These return 0, or set errno. */
static int open_object(struct pv_bpf_program *program, const struct pv_bpf_settings *settings)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "pitviper");
    program->object =
        bpf_object__open_mem(object_file, (size_t)(object_file_end - object_file), &options);
    if (!program->object)
        return -1;
    for (size_t i = 0; i < PV_COUNT(entries); i++)
        bpf_program__set_autoload(program_named(program, entries[i].name),
                                  is_needed(&entries[i], settings));
    choose_maps(program, maps, PV_COUNT(maps), settings);
    choose_maps(program, inner_maps, PV_COUNT(inner_maps), settings);
    return bpf_map__set_max_entries(map_named(program, "pv_ring"), (__u32)program->ring_size)
               ?: bpf_map__set_initial_value(map_named(program, ".rodata.settings"), settings,
                                             sizeof(*settings));
}

static bool keep(int fd, int *kept)
{
    *kept = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return *kept >= 0;
}

/* The object has a descriptor for each of a dozen maps, which the programs hold without it. */
static bool keep_descriptors(struct pv_bpf_program *program, const struct pv_bpf_settings *settings)
{
    for (size_t i = 0; i < PV_COUNT(entries); i++)
        if (is_needed(&entries[i], settings) &&
            !keep(bpf_program__fd(program_named(program, entries[i].name)), &program->entry_fds[i]))
            return false;
    for (size_t i = 0; i < PV_COUNT(maps); i++)
        if (is_needed(&maps[i], settings) &&
            !keep(bpf_map__fd(map_named(program, maps[i].name)), &program->map_fds[i]))
            return false;
    bpf_object__close(PV_TAKE(program->object));
    return true;
}

static int load_object(struct pv_bpf_program *program, const struct pv_bpf_settings *settings)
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
    if (!keep_descriptors(program, settings))
        return -1;
    program->ring = ring_buffer__new(program->map_fds[PV_BPF_MAP_RING], pass_record, program, NULL);
    return program->ring ? 0 : -1;
}

size_t pv_bpf_ring_size(const struct pv_bpf_settings *settings, long cpu_count)
{
    size_t size = settings->native ? NATIVE_RING_SIZE : RING_SIZE;
    for (long served = settings->everyone ? CPUS_A_RING_OF_EVERYONE : CPUS_A_RING;
         served < cpu_count && size < RING_SIZE_LIMIT; served *= 2)
        size *= 2;
    return size;
}

struct pv_error *pv_bpf_program_load(struct pv_bpf_settings settings, pv_bpf_callback *receiver,
                                     void *context, struct pv_bpf_program **loaded)
{
    PV_TRY(pv_bpf_check_host());
    struct stat pid_namespace;
    if (stat("/proc/self/ns/pid", &pid_namespace) != 0)
        return pv_error_remedy(pv_error_errno(errno, "cannot find pitviper's own PID namespace"),
                               "mount that namespace's /proc");
    PV_AUTO_PTR(pv_bpf_program) program = PV_NEW(struct pv_bpf_program);
    memset(program->entry_fds, -1, sizeof(program->entry_fds));
    memset(program->map_fds, -1, sizeof(program->map_fds));
    program->receiver = receiver;
    program->context = context;
    program->ring_size = pv_bpf_ring_size(&settings, sysconf(_SC_NPROCESSORS_ONLN));
    settings.wake_level = program->ring_size / WAKE_FRACTION;
    settings.pid_namespace = (__u32)pid_namespace.st_ino;
    settings.own_pid = (__u32)getpid();

    PV_AUTO(pv_text) log = {0};
    complaints = &log;
    libbpf_set_print(keep_complaint);
    int result = open_object(program, &settings) ?: load_object(program, &settings);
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
    for (size_t i = 0; i < PV_COUNT(entries); i++)
        pv_close_at(&program->entry_fds[i]);
    for (size_t i = 0; i < PV_COUNT(maps); i++)
        pv_close_at(&program->map_fds[i]);
    free(program);
}

bool pv_bpf_program_attach(struct pv_bpf_program *program, enum pv_bpf_entry entry)
{
    if (program->entry_fds[entry] < 0)
        return true;
    /* It takes the program's number, as a gap among the descriptors would pass for room. */
    PV_AUTO_FD int link =
        bpf_raw_tracepoint_open(entries[entry].tracepoint, program->entry_fds[entry]);
    return link >= 0 && dup3(link, program->entry_fds[entry], O_CLOEXEC) >= 0;
}

int pv_bpf_program_fd(const struct pv_bpf_program *program, enum pv_bpf_entry entry)
{
    return program->entry_fds[entry];
}

int pv_bpf_program_map_fd(const struct pv_bpf_program *program, enum pv_bpf_map map)
{
    return program->map_fds[map];
}

void pv_bpf_program_drain(struct pv_bpf_program *program)
{
    program->drained = 0;
    ring_buffer__consume(program->ring);
}

bool pv_bpf_program_set_process(struct pv_bpf_program *program, uint32_t key,
                                const struct pv_bpf_process *process)
{
    return bpf_map_update_elem(program->map_fds[PV_BPF_MAP_PROCESSES], &key, process, BPF_ANY) == 0;
}

void pv_bpf_program_remove_process(struct pv_bpf_program *program, uint32_t key)
{
    bpf_map_delete_elem(program->map_fds[PV_BPF_MAP_PROCESSES], &key);
}

struct pv_bpf_drops pv_bpf_program_take_drops(struct pv_bpf_program *program)
{
    struct pv_bpf_drops before = program->taken;
    bpf_map_lookup_elem(program->map_fds[PV_BPF_MAP_DROPS], &(__u32){0}, &program->taken);
    return (struct pv_bpf_drops){program->taken.ring_full - before.ring_full,
                                 program->taken.throttled - before.throttled,
                                 program->taken.unwatched - before.unwatched,
                                 program->taken.memory_events - before.memory_events};
}
