/* The text of /proc, and the files of container runtimes. An input is a choice of parser, and the
 * content of every file that it opens; a second part is that of `stat` and `cgroup`. */
#include <fcntl.h>
#include <stdio.h>

#include "found_file.h"
#include "host/access.h"
#include "host/application.h"
#include "host/cgroups.h"
#include "host/children.h"
#include "host/container.h"
#include "host/holders/holders.h"
#include "host/kernel.h"
#include "host/selection.h"
#include "native/symbolize/kernel_symbols.h"
#include "target/fs/creds.h"
#include "target/fs/files.h"
#include "target/syscall/blocked.h"
#include "target/syscall/sockets.h"

FUZZ_STAND_IN(openat);
FUZZ_STAND_IN(fopen);
FUZZ_STAND_IN(pv_files_open_directory_from);

enum {
    PID = 7,
    TASK_DIR = -7, /* stands for /proc/PID/task */
};

static struct {
    struct fuzz_file first, second;
} files;

static int open_content(const char *path)
{
    const char *name = pv_base_name(path);
    bool is_second = strcmp(name, "stat") == 0 || strcmp(name, "cgroup") == 0;
    return open(is_second ? files.second.path : files.first.path, O_RDONLY);
}

/* pitviper creates no file with it. */
int __wrap_openat(int folder, const char *path, int flags, ...)
{
    bool is_proc = folder == TASK_DIR || strncmp(path, "/proc/", strlen("/proc/")) == 0;
    return is_proc ? open_content(path) : __real_openat(folder, path, flags);
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
    return __real_fopen(strcmp(path, "/proc/kallsyms") == 0 ? files.first.path : path, mode);
}

/* Any folder with one entry will do. */
int __wrap_pv_files_open_directory_from(struct pv_files_context context, const char *path)
{
    (void)context, (void)path;
    return open("/proc/self/task", O_DIRECTORY);
}

struct subject {
    struct pv_process *process;
    struct pv_cursor content;
    struct pv_text text;
};

static bool read_mappings(struct subject *subject)
{
    PV_AUTO(pv_mappings) mappings = {0};
    if (!fuzz_succeeds(pv_mappings_read(&mappings, subject->process)))
        return false;
    PV_EACH (mapping, &mappings.list) {
        FUZZ_CHECK(pv_mappings_find(&mappings, mapping->end - 1) == mapping);
        FUZZ_CHECK(!strchr(mapping->path, '\n'));
    }
    return mappings.list.count > 0;
}

static bool read_thread(struct subject *subject)
{
    PV_AUTO(pv_threads) threads;
    pv_threads_init(&threads, subject->process, NULL);
    struct pv_thread *thread = pv_threads_adopt(&threads, PID, (pv_inner_tid){PID});
    bool is_live = pv_thread_poll(&threads, thread) != PV_ACTIVITY_ENDED;
    pv_thread_stayed_off_cpu(&threads, thread);
    FUZZ_CHECK(strlen(thread->stat.name) < sizeof(thread->stat.name));
    struct pv_sched sched;
    is_live |= pv_procfs_parse_sched(subject->content, &sched);
    pv_thread_check_woken(&threads, thread);
    if (pv_thread_read_kernel_stack(&threads, thread, &subject->text))
        for (char *rest = subject->text.bytes.items, *name;
             (name = pv_procfs_next_kernel_frame(&rest));)
            FUZZ_CHECK(!strchr(name, '\n'));
    struct pv_syscall_state call;
    if (pv_thread_read_syscall(&threads, thread, &call)) {
        pv_blocked_name(&call, &subject->text);
        pv_blocked_is_safe_to_stop(subject->process, thread, &call);
    }
    return is_live;
}

static bool read_status(struct subject *subject)
{
    PV_AUTO(pv_creds) rights = {0};
    fuzz_succeeds(pv_access_explain(pv_error_new(PV_DENIED, "denied"), PID));
    return pv_creds_read(subject->process, &rights);
}

static void count_child(void *context, pid_t child)
{
    *(size_t *)context += child != 0;
}

static bool read_numbers(struct subject *subject)
{
    size_t children = 0;
    uint64_t bytes;
    pv_children_of_thread(TASK_DIR, PID, count_child, &children);
    pv_kernel_setting("perf_event_paranoid", 0);
    pv_process_read_name(subject->process);
    pv_procfs_auxiliary(subject->content, 1);
    return pv_process_read_resident(subject->process, &subject->text, &bytes, &bytes) && children;
}

static bool read_command(struct subject *subject)
{
    pv_process_command(subject->process, &subject->text);
    pv_application_parse(subject->content, &subject->text);
    return pv_text_length(&subject->text) > 0;
}

static bool read_sockets(struct subject *subject)
{
    PV_AUTO(pv_map) inodes = {0};
    pv_map_slot(&inodes, PID);
    pv_sockets_any_listens(subject->process, &inodes);
    return pv_sockets_describe(subject->process, PID, &subject->text);
}

static bool read_container(struct subject *subject)
{
    PV_AUTO(pv_containers) containers = {0};
    FUZZ_CHECK(fuzz_succeeds(pv_containers_open(&containers, NULL)));
    const struct pv_container *container = pv_containers_find(&containers, subject->process);
    return container && strlen(container->names.name) + strlen(container->names.pod) > 0;
}

static void take_directory(void *context, const char *directory)
{
    pv_text_add(context, directory);
}

static bool read_cgroups(struct subject *subject)
{
    PV_AUTO(pv_text) membership = {0};
    pv_process_read_entry(subject->process, "cgroup", PV_CGROUPS_LIMIT, &membership);
    pv_cgroups_visit(pv_procfs_cursor(&membership), "cpu", take_directory, &subject->text);
    PV_AUTO(pv_selection) selection = {0};
    fuzz_succeeds(pv_selection_set_cgroup(&selection, "/pods"));
    return pv_selection_has(&(struct pv_selection){.cgroup = "/pods"}, subject->process) ||
           pv_text_length(&subject->text) > 0;
}

static bool read_kernel(struct subject *subject)
{
    pv_text_add_bytes(&subject->text, subject->content.next, subject->content.left);
    pv_kernel_parse_version(pv_text_string(&subject->text), pv_text_string(&subject->text));
    PV_AUTO(pv_kernel_symbols) symbols = {0};
    bool has_symbols = pv_kernel_symbols_read(&symbols);
    PV_EACH (symbol, &symbols.list)
        FUZZ_CHECK(pv_kernel_symbols_find(&symbols, symbol->address));
    return has_symbols;
}

static bool read_open_file(struct subject *subject)
{
    PV_AUTO(pv_open_file) file = {.pid = PID};
    PV_AUTO(pv_open_file) other = {.pid = PID};
    pv_text_add_bytes(&file.info, subject->content.next, subject->content.left);
    pv_text_add(&other.info, "mnt_id:\t1\nino:\t2\n");
    PV_AUTO(pv_threads) threads;
    pv_threads_init(&threads, subject->process, NULL);
    pv_threads_adopt(&threads, PID, (pv_inner_tid){PID});
    subject->process->in_other_pid_namespace = true;
    pv_awaited_child(&threads, &(struct pv_request){PV_REQUEST_CHILD, .id = 1});
    size_t locks = 0;
    for (struct pv_file_lock lock; pv_open_file_next_lock(&subject->content, &lock);)
        locks++;
    return pv_open_file_is_same(&file, &other) && pv_open_file_access(&file) >= 0 && locks;
}

bool fuzz_one(struct pv_cursor input)
{
    static bool (*const readers[])(struct subject *) = {
        read_mappings, read_thread,    read_status,  read_numbers, read_command,
        read_sockets,  read_container, read_cgroups, read_kernel,  read_open_file,
    };
    unsigned choice = fuzz_choose(&input, PV_COUNT(readers));
    PV_AUTO_PTR(pv_process) process = pv_process_open_opaque(PID, "");
    process->task_dir = TASK_DIR;
    struct subject subject = {process, .content = fuzz_part(&input)};
    PV_AUTO(fuzz_found_file) first = fuzz_found_file_of(subject.content);
    PV_AUTO(fuzz_file) second = fuzz_file_of(input);
    files.first = first.file;
    files.second = second;
    bool is_read = readers[choice](&subject);
    pv_text_release(&subject.text);
    return is_read;
}
