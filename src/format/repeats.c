#include "format/repeats.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/log.h"
#include "base/text.h"
#include "format/folder/names.h"

struct input {
    char *path;
    unsigned rank;            /* of those that repeat each other, the lowest stays */
    const struct input *kept; /* in its place; NULL if it stays */
};

struct repeats {
    struct pv_intern keys;
    PV_ARRAY(struct input *) holders; /* by key */
};

static void repeats_release(struct repeats *repeats)
{
    pv_intern_release(&repeats->keys);
    PV_ARRAY_RELEASE(&repeats->holders);
}

static void claim(struct repeats *repeats, struct input *input, const void *key, size_t size)
{
    uint32_t id = pv_intern_add(&repeats->keys, key, size);
    if (id == repeats->holders.count) {
        PV_PUSH(&repeats->holders, input);
        return;
    }
    struct input **holder = &repeats->holders.items[id];
    if (input->rank < (*holder)->rank)
        PV_SWAP(input, *holder);
    input->kept = *holder;
}

static void claim_file(struct repeats *repeats, struct input *input)
{
    struct stat link, file;
    if (strcmp(input->path, "-") == 0 || lstat(input->path, &link) != 0 ||
        stat(input->path, &file) != 0 || !S_ISREG(file.st_mode))
        return;
    input->rank = S_ISLNK(link.st_mode);
    /* Some file systems give all their files one inode number. */
    const int64_t key[] = {(int64_t)file.st_dev, (int64_t)file.st_ino, file.st_size,
                           file.st_mtim.tv_sec, file.st_mtim.tv_nsec};
    claim(repeats, input, key, sizeof(key));
}

static void claim_interval(struct repeats *repeats, struct input *input)
{
    PV_AUTO_FREE char *real = input->kept ? NULL : realpath(input->path, NULL);
    struct pv_interval_name name;
    if (!real || !pv_interval_name_parse(pv_base_name(real), &name))
        return;
    input->rank = name.format;
    PV_AUTO_FREE char *key =
        pv_sprintf("%.*s%lld", (int)(pv_base_name(real) - real), real, (long long)name.time);
    claim(repeats, input, key, strlen(key));
}

static void note(const struct input *repeat, size_t count)
{
    const struct input *kept = repeat;
    while (kept->kept)
        kept = kept->kept;
    PV_AUTO_FREE char *more = pv_sprintf(", as are %zu more repeats", count - 1);
    pv_log_note("'%s' repeats '%s', and is left out%s", repeat->path, kept->path,
                count > 1 ? more : "");
}

void pv_repeats_drop(char **paths)
{
    PV_AUTO_ARRAY PV_ARRAY(struct input) inputs = {0};
    for (char **path = paths; *path; path++)
        PV_PUSH(&inputs, (struct input){.path = *path});
    PV_AUTO(repeats) files = {0}, intervals = {0};
    PV_EACH (input, &inputs)
        claim_file(&files, input);
    PV_EACH (input, &inputs)
        claim_interval(&intervals, input);

    const struct input *first_repeat = NULL;
    size_t count = 0;
    PV_EACH (input, &inputs) {
        if (input->kept)
            first_repeat = first_repeat ?: input;
        else
            paths[count++] = input->path;
    }
    paths[count] = NULL;
    if (first_repeat)
        note(first_repeat, inputs.count - count);
}
