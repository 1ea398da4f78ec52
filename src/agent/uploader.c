#include "agent/uploader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "agent/unprivileged.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "target/procfs.h"

#define PROGRAM "pitviper-push"
#define STARTING_PATIENCE (30 * PV_SECOND)
#define ENDING_PATIENCE (7 * PV_SECOND) /* a little more than it allows itself */

enum {
    WORD_LIMIT = 16
};

static const char *const credentials_variables[PV_RECEIVER_COUNT] = {
    [PV_RECEIVER_PYROSCOPE] = PV_PYROSCOPE_CREDENTIALS,
    [PV_RECEIVER_OTLP] = PV_OTLP_CREDENTIALS,
};

/* What libcurl reads. The rest of the agent's environment may hold other secrets. */
static const char *const passed_variables[] = {
    "http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY",
};

struct pv_uploader {
    const struct pv_upload_options *options;
    enum pv_receiver receiver;
    int program, directory, counters_fd, lifeline;
    struct pv_upload_counters *counters;
    struct pv_text credentials;
    pid_t pid; /* 0 while there is none */
};

struct words {
    char *items[WORD_LIMIT]; /* then NULL */
    size_t count;
};

static void words_release(struct words *words)
{
    while (words->count)
        free(words->items[--words->count]);
}

static void add_pair(struct words *words, const char *prefix, const char *name, const char *value)
{
    if (value && *value)
        words->items[words->count++] = pv_sprintf("%s%s=%s", prefix, name, value);
}

static struct pv_error *open_program(struct pv_uploader *uploader)
{
    PV_AUTO(pv_text) path = {0};
    pv_procfs_read_link(AT_FDCWD, "/proc/self/exe", &path);
    const char *own = pv_text_string(&path);
    pv_text_cut(&path, (size_t)(pv_base_name(own) - own));
    pv_text_add(&path, PROGRAM);
    uploader->program = open(pv_text_string(&path), O_PATH | O_CLOEXEC);
    if (uploader->program < 0)
        return pv_error_remedy(pv_error_errno(errno, "cannot run %s", pv_text_string(&path)),
                               "uploading needs " PROGRAM " in the same directory as pitviper");
    return NULL;
}

/* The seal keeps the uploader from taking the memory away beneath the agent. */
static struct pv_error *share_counters(struct pv_uploader *uploader)
{
    const size_t size = sizeof(*uploader->counters);
    int fd = uploader->counters_fd = memfd_create("counters", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *memory = MAP_FAILED;
    if (fd >= 0 && ftruncate(fd, (off_t)size) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0)
        memory = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return pv_error_errno(errno, "cannot share memory with " PROGRAM);
    uploader->counters = memory;
    return NULL;
}

/* The agent reads the file, so that it can be root's alone. */
static struct pv_error *read_credentials(const struct pv_uploader *uploader, struct pv_text *text)
{
    const char *path = uploader->options->receivers[uploader->receiver].credentials;
    if (!path)
        pv_text_add(text, getenv(credentials_variables[uploader->receiver]) ?: "");
    else if (!pv_procfs_read(AT_FDCWD, path, PV_CREDENTIALS_LIMIT, text))
        return pv_error_remedy(pv_error_errno(errno, "cannot read the credentials in '%s'", path),
                               "check the path");
    return NULL;
}

static void end(struct pv_uploader *uploader)
{
    pv_uploader_stop(uploader);
    pv_unprivileged_end(&uploader->pid, ENDING_PATIENCE);
}

static struct pv_error *spawn(struct pv_uploader *uploader)
{
    const struct pv_upload_options *options = uploader->options;
    /* The uploader has another working directory. */
    PV_AUTO_FREE char *ca_file = options->ca_file ? realpath(options->ca_file, NULL) : NULL;
    PV_AUTO(words) arguments = {{pv_strdup(PROGRAM), pv_strdup("--serve-agent")}, 2};
    add_pair(&arguments, "--", pv_receiver_names[uploader->receiver],
             options->receivers[uploader->receiver].url);
    add_pair(&arguments, "--", "tenant", options->tenant);
    add_pair(&arguments, "--", "ca-file", ca_file ?: options->ca_file);
    PV_AUTO(words) environment = {0};
    add_pair(&environment, "", credentials_variables[uploader->receiver],
             pv_text_string(&uploader->credentials));
    for (size_t i = 0; i < PV_COUNT(passed_variables); i++)
        add_pair(&environment, "", passed_variables[i], getenv(passed_variables[i]));

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return pv_error_errno(errno, "cannot start " PROGRAM);
    PV_AUTO_FD int its_end = ends[0];
    uploader->lifeline = ends[1];
    const struct pv_unprivileged plan = {
        .program = uploader->program,
        .arguments = arguments.items,
        .environment = environment.items,
        .directory = uploader->directory,
        .user = options->user,
        .descriptors = {[PV_SPOOL_LIFELINE_FD] = its_end,
                        [STDOUT_FILENO] = STDERR_FILENO,
                        [STDERR_FILENO] = STDERR_FILENO,
                        [PV_SPOOL_COUNTERS_FD] = uploader->counters_fd},
    };
    return pv_unprivileged_spawn(&plan, PROGRAM, &uploader->pid);
}

struct pv_error *pv_uploader_supervise(struct pv_uploader *uploader)
{
    PV_AUTO(pv_text) credentials = {0};
    PV_AUTO_PTR(pv_error) error = read_credentials(uploader, &credentials);
    bool was_running = uploader->pid != 0;
    if (!pv_unprivileged_has_ended(&uploader->pid) &&
        (error || !strcmp(pv_text_string(&credentials), pv_text_string(&uploader->credentials))))
        return NULL;
    if (error)
        return PV_TAKE(error);
    if (was_running)
        pv_log_note("starting " PROGRAM " again, as %s",
                    uploader->pid ? "its credentials have changed" : "it has ended");
    end(uploader);
    pv_text_cut(&uploader->credentials, 0);
    pv_text_add(&uploader->credentials, pv_text_string(&credentials));
    uint64_t starts = uploader->counters->starts;
    PV_TRY(spawn(uploader));
    int64_t deadline = pv_clock_now() + STARTING_PATIENCE;
    while (uploader->counters->starts == starts && !pv_unprivileged_has_ended(&uploader->pid) &&
           pv_clock_now() < deadline)
        pv_unprivileged_rest();
    if (uploader->counters->starts == starts)
        return pv_error_remedy(pv_error_new(PV_FAILED, PROGRAM " did not start"),
                               "its reason is given above");
    return NULL;
}

struct pv_error *pv_uploader_start(const struct pv_upload_options *options,
                                   enum pv_receiver receiver, int directory,
                                   struct pv_uploader **started)
{
    PV_AUTO_PTR(pv_uploader) uploader = PV_NEW(struct pv_uploader);
    *uploader = (struct pv_uploader){options, receiver, -1, directory, -1, .lifeline = -1};
    PV_TRY(open_program(uploader));
    PV_TRY(share_counters(uploader));
    PV_TRY(pv_uploader_supervise(uploader));
    *started = PV_TAKE(uploader);
    return NULL;
}

const struct pv_upload_counters *pv_uploader_counters(const struct pv_uploader *uploader)
{
    return uploader->counters;
}

void pv_uploader_stop(struct pv_uploader *uploader)
{
    pv_close_at(&uploader->lifeline);
}

void pv_uploader_free(struct pv_uploader *uploader)
{
    end(uploader);
    if (uploader->counters)
        munmap(uploader->counters, sizeof(*uploader->counters));
    pv_close_at(&uploader->program);
    pv_close_at(&uploader->counters_fd);
    pv_text_release(&uploader->credentials);
    free(uploader);
}
