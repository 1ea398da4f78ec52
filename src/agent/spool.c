#include "agent/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "agent/directory.h"
#include "base/log.h"
#include "format/format.h"

const char *const pv_receiver_names[PV_RECEIVER_COUNT] = {
    [PV_RECEIVER_PYROSCOPE] = "pyroscope",
    [PV_RECEIVER_OTLP] = "otlp",
};

static struct pv_error *open_spool(struct pv_spool *spool)
{
    const char *path = spool->options->spool;
    PV_TRY(pv_directory_claim(path, S_IRWXU, &spool->directory));
    struct stat facts;
    if (fstat(spool->directory, &facts) != 0 || facts.st_uid != geteuid() ||
        (facts.st_mode & (S_IRWXG | S_IRWXO)))
        return pv_error_remedy(pv_error_new(PV_DENIED, "other users can enter '%s'", path),
                               "give --spool a directory that does not exist yet, or one of the "
                               "agent's user with the mode 700");
    return NULL;
}

static struct pv_error *open_bag(struct pv_spool *spool, enum pv_receiver receiver)
{
    struct pv_receiver_spool *bag = &spool->receivers[receiver];
    const char *name = pv_receiver_names[receiver];
    mkdirat(spool->directory, name, S_IRWXU);
    bag->directory =
        openat(spool->directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (bag->directory < 0 || fchmod(bag->directory, ACCESSPERMS) != 0)
        return pv_error_errno(errno, "cannot write in '%s/%s'", spool->options->spool, name);
    return pv_uploader_start(spool->options, receiver, bag->directory, &bag->uploader);
}

struct pv_error *pv_spool_open(struct pv_spool *spool, const struct pv_upload_options *options)
{
    *spool = (struct pv_spool){.options = options, .directory = -1};
    for (enum pv_receiver i = 0; i < PV_RECEIVER_COUNT; i++)
        spool->receivers[i].directory = -1;
    PV_TRY(open_spool(spool));
    for (enum pv_receiver i = 0; i < PV_RECEIVER_COUNT; i++)
        if (options->receivers[i].url)
            PV_TRY(open_bag(spool, i));
    return NULL;
}

/* The newest is spared, however large. */
static void evict(struct pv_receiver_spool *bag, uint64_t limit)
{
    PV_AUTO(pv_spool_listing) spool = {0};
    pv_spool_list(&spool, bag->directory);
    for (size_t i = 0; i + 1 < spool.files.count && spool.bytes > limit; i++) {
        spool.bytes -= spool.files.items[i].bytes;
        if (pv_spool_remove(bag->directory, spool.files.items[i].time) && bag->evicted++ == 0)
            pv_log_note("the spool is full, so its oldest intervals are being dropped unsent; "
                        "--spool-size sets its size");
    }
}

static void write_recording(FILE *out, const void *profile)
{
    pv_format_named("recording")->write(out, profile, &(struct pv_view){0});
}

static struct pv_error *fill(struct pv_spool *spool, struct pv_receiver_spool *bag,
                             const struct pv_profile *profile)
{
    char name[PV_SPOOL_NAME_SIZE];
    int failure = pv_directory_write(
        bag->directory, pv_spool_name((uint64_t)profile->run.started, name),
        &(struct pv_producer){write_recording, profile}, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
    evict(bag, spool->options->spool_size);
    PV_TRY(pv_uploader_supervise(bag->uploader));
    if (failure)
        return pv_error_remedy(
            pv_error_errno(failure, "cannot write in the spool '%s'", spool->options->spool),
            "sampling goes on, and each interval is tried anew");
    return NULL;
}

struct pv_error *pv_spool_take(void *context, const struct pv_profile *profile)
{
    struct pv_spool *spool = context;
    struct pv_error *error = NULL;
    for (enum pv_receiver i = 0; i < PV_RECEIVER_COUNT; i++) {
        PV_AUTO_PTR(pv_error)
        failure = spool->receivers[i].uploader ? fill(spool, &spool->receivers[i], profile) : NULL;
        error = error ?: PV_TAKE(failure);
    }
    return error;
}

static void close_bag(struct pv_receiver_spool *bag, const char *receiver)
{
    PV_AUTO(pv_spool_listing) spool = {0};
    if (bag->uploader) {
        pv_uploader_free(PV_TAKE(bag->uploader));
        pv_spool_list(&spool, bag->directory);
    }
    if (spool.files.count)
        pv_log_note(
            "%zu interval%s for the %s receiver will wait in the spool until the next start",
            spool.files.count, spool.files.count == 1 ? "" : "s", receiver);
    pv_close_at(&bag->directory);
}

void pv_spool_release(struct pv_spool *spool)
{
    if (!spool->options)
        return;
    for (enum pv_receiver i = 0; i < PV_RECEIVER_COUNT; i++)
        if (spool->receivers[i].uploader)
            pv_uploader_stop(spool->receivers[i].uploader);
    for (enum pv_receiver i = 0; i < PV_RECEIVER_COUNT; i++)
        close_bag(&spool->receivers[i], pv_receiver_names[i]);
    pv_close_at(&spool->directory);
}
