#include "format/folder/listing.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/text.h"

struct lister {
    struct pv_folder_listing *listing;
    struct pv_intern folders;   /* by their real paths */
    struct pv_intern intervals; /* by folder and time; its ids index the listing */
};

static void lister_release(struct lister *lister)
{
    pv_intern_release(&lister->folders);
    pv_intern_release(&lister->intervals);
}

bool pv_is_folder(const char *path)
{
    struct stat facts;
    return strcmp(path, "-") != 0 && stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

static bool is_read(const char *base_name, struct pv_interval_name *name)
{
    return pv_interval_name_parse(base_name, name) && name->format < PV_LISTED_FORMATS;
}

bool pv_is_interval_file(const char *path)
{
    PV_AUTO_FREE char *real = realpath(path, NULL);
    struct pv_interval_name name;
    return real && is_read(pv_base_name(real), &name);
}

static void add_file(struct lister *lister, uint32_t folder, struct pv_interval_name name,
                     const char *path)
{
    const int64_t key[] = {folder, name.time};
    uint32_t id = pv_intern_add(&lister->intervals, key, sizeof(key));
    if (id == lister->listing->all.count)
        PV_PUSH(&lister->listing->all, (struct pv_listed){name.time, .folder = folder});
    char **place = &lister->listing->all.items[id].paths[name.format];
    *place = *place ?: pv_strdup(path);
}

static struct pv_error *add_folder(struct lister *lister, const char *path, const char *real)
{
    uint32_t folder = pv_intern_add(&lister->folders, real, strlen(real));
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, NULL);
    if (count < 0)
        return pv_error_errno(errno, "cannot read '%s'", path);
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    bool has_any = false;
    for (int i = 0; i < count; i++) {
        PV_AUTO_FREE struct dirent *entry = entries[i];
        struct pv_interval_name name;
        if (!is_read(entry->d_name, &name))
            continue;
        PV_AUTO_FREE char *file = pv_sprintf("%s%s%s", path, slash, entry->d_name);
        add_file(lister, folder, name, file);
        has_any = true;
    }
    free(entries);
    if (has_any)
        return NULL;
    return pv_error_remedy(
        pv_error_new(PV_ABSENT,
                     "cannot read '%s': it is a folder without any interval of the "
                     "agent's, such as profile_2030-01-31T23:59:59.col",
                     path),
        "the agent writes the first when its first interval ends; to merge other files, name them");
}

static struct pv_error *add_path(struct lister *lister, const char *path)
{
    if (strcmp(path, "-") == 0)
        return pv_error_remedy(
            pv_error_new(PV_USAGE, "standard input cannot be placed among the agent's intervals"),
            "save it to a file");
    PV_AUTO_FREE char *real = realpath(path, NULL);
    if (!real)
        return pv_error_errno(errno, "cannot read '%s'", path);
    if (pv_is_folder(real))
        return add_folder(lister, path, real);
    struct pv_interval_name name;
    size_t length = (size_t)(pv_base_name(real) - real) - 1;
    if (!is_read(pv_base_name(real), &name)) {
        /* It stands in a folder of its own, and its content tells its format. */
        name = (struct pv_interval_name){PV_UNNAMED, PV_INTERVAL_COL};
        length = strlen(real);
    }
    add_file(lister, pv_intern_add(&lister->folders, real, length ?: 1), name, path);
    return NULL;
}

static int by_time(const void *left, const void *right)
{
    const struct pv_listed *a = left, *b = right;
    return PV_COMPARE(a->time, b->time) ?: PV_COMPARE(a->folder, b->folder);
}

struct pv_error *pv_folder_listing_init(struct pv_folder_listing *listing, char *const *paths)
{
    *listing = (struct pv_folder_listing){0};
    PV_AUTO(lister) lister = {.listing = listing};
    for (; *paths; paths++)
        PV_TRY(add_path(&lister, *paths));
    listing->folder_count = pv_intern_count(&lister.folders);
    PV_SORT(&listing->all, by_time);
    return NULL;
}

void pv_folder_listing_release(struct pv_folder_listing *listing)
{
    PV_EACH (listed, &listing->all)
        for (int format = 0; format < PV_LISTED_FORMATS; format++)
            free(listed->paths[format]);
    PV_ARRAY_RELEASE(&listing->all);
}
