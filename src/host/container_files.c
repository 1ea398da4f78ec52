#include "host/container_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/json_lookup.h"
#include "base/timed_io.h"
#include "target/fs/files.h"

enum {
    FILE_LIMIT = 4 << 20, /* the environment is most of a file, and exec takes 2 MB of that */
    SEARCH_LIMIT = 3 * FILE_LIMIT, /* of all files, as a user can make many */
    ENTRY_LIMIT = 64,              /* of a directory that is searched entry by entry */
    /* Of a line in /etc/passwd. */
    USER_FIELD = 2,
    GROUP_FIELD = 3,
    HOME_FIELD = 5,
};

/* Below containerd's state directory. It has an entry for each of containerd's namespaces. */
#define TASKS "/io.containerd.runtime.v2.task"

struct search {
    struct pv_files_context context;
    const char *id;
    size_t budget; /* bytes that may yet be read */
    struct pv_text text;
    struct pv_container_names names;
};

static void search_release(struct search *search)
{
    pv_text_release(&search->text);
}

/* Valid until the next is read. Empty if it cannot be read. */
static struct pv_cursor read_file(struct search *search, const char *path)
{
    PV_AUTO(pv_file) file = pv_files_open_from(search->context, path);
    size_t limit = PV_MIN(search->budget, (size_t)FILE_LIMIT);
    if (!file.is_open || !pv_procfs_read_rest(file.fd, limit, &search->text))
        return (struct pv_cursor){0};
    search->budget -= pv_text_length(&search->text);
    return pv_procfs_cursor(&search->text);
}

static bool take_name(struct pv_cursor object, const char *key, char *name)
{
    return pv_json_lookup_string(pv_json_lookup_member(object, key), name, PV_CONTAINER_NAME_SIZE);
}

static void take_labels(struct pv_cursor labels, struct pv_container_names *names)
{
    take_name(labels, "nerdctl/name", names->name);
    /* The kubelet's, which Docker and CRI-O keep. */
    take_name(labels, "io.kubernetes.container.name", names->name);
    take_name(labels, "io.kubernetes.pod.name", names->pod);
    take_name(labels, "io.kubernetes.pod.namespace", names->pod_namespace);
    /* Those of containerd's CRI plugin. */
    take_name(labels, "io.kubernetes.cri.container-name", names->name);
    take_name(labels, "io.kubernetes.cri.sandbox-name", names->pod);
    take_name(labels, "io.kubernetes.cri.sandbox-namespace", names->pod_namespace);
}

static void parse_bundle(struct pv_cursor file, struct search *search)
{
    take_labels(pv_json_lookup_member(file, "annotations"), &search->names);
}

static void parse_docker(struct pv_cursor file, struct search *search)
{
    char *name = search->names.name;
    if (take_name(file, "Name", name) && name[0] == '/')
        memmove(name, name + 1, strlen(name));
    take_labels(pv_json_lookup_member(pv_json_lookup_member(file, "Config"), "Labels"),
                &search->names);
}

static void parse_storage(struct pv_cursor file, struct search *search)
{
    struct pv_cursor containers = pv_json_lookup_items(file);
    for (struct pv_cursor container; (container = pv_json_lookup_next(&containers)).left;) {
        struct pv_cursor id = pv_json_lookup_member(container, "id");
        if (!pv_cursor_literal(&id, "\"") || !pv_cursor_literal(&id, search->id) || id.left != 1)
            continue;
        struct pv_cursor names = pv_json_lookup_items(pv_json_lookup_member(container, "names"));
        pv_json_lookup_string(pv_json_lookup_next(&names), search->names.name,
                              sizeof(search->names.name));
    }
}

enum base {
    BASE_ROOT,
    BASE_DOCKER, /* its data-root */
    BASE_SNAP_DOCKER,
    BASE_HOME, /* of the owner */
    BASE_COUNT,
};

/* Where runtimes keep their files: BASE PREFIX [/ANY ENTRY] [/ID] /FILE. The first that gives a
 * name is used. */
static const struct location {
    enum base base;
    bool has_entry, has_id;
    const char *path_prefix, *file;
    void (*parse)(struct pv_cursor file, struct search *search);
} locations[] = {
    // clang-format off
    {BASE_DOCKER, false, true, "/containers", "config.v2.json", parse_docker},
    {BASE_SNAP_DOCKER, false, true, "/containers", "config.v2.json", parse_docker},
    {BASE_ROOT, true, true, "/run/containerd" TASKS, "config.json", parse_bundle},
    {BASE_ROOT, true, true, "/run/k3s/containerd" TASKS, "config.json", parse_bundle}, /* also RKE2 */
    {BASE_ROOT, true, true, "/run/k0s/containerd" TASKS, "config.json", parse_bundle},
    {BASE_ROOT, true, true, "/var/snap/microk8s/common/run/containerd" TASKS, "config.json", parse_bundle},
    /* CRI-O and Podman, with an entry such as overlay-containers */
    {BASE_ROOT, true, true, "/run/containers/storage", "userdata/config.json", parse_bundle},
    {BASE_ROOT, true, false, "/var/lib/containers/storage", "containers.json", parse_storage},
    {BASE_ROOT, true, false, "/var/lib/containers/storage", "volatile-containers.json", parse_storage},
    {BASE_ROOT, true, false, "/run/containers/storage", "volatile-containers.json", parse_storage},
    /* rootless */
    {BASE_HOME, true, false, "/.local/share/containers/storage", "containers.json", parse_storage},
    {BASE_HOME, true, false, "/.local/share/containers/storage", "volatile-containers.json", parse_storage},
    {BASE_HOME, false, true, "/.local/share/docker/containers", "config.v2.json", parse_docker},
    // clang-format on
};

static char *find_docker_root(struct search *search, const char *settings_path, const char *usual)
{
    char path[PATH_MAX] = "";
    struct pv_cursor settings = read_file(search, settings_path);
    pv_cursor_literal(&settings, "\xef\xbb\xbf"); /* an editor's byte order mark */
    pv_json_lookup_string(pv_json_lookup_member(settings, "data-root"), path, sizeof(path));
    return pv_strdup(*path ? path : usual);
}

/* getpwuid() would answer for pitviper's own container, and may wait for a network. */
static char *find_home(struct search *search, struct pv_creds *owner)
{
    struct pv_cursor lines = read_file(search, "/etc/passwd"), line;
    while (pv_cursor_until(&lines, '\n', &line)) {
        struct pv_cursor fields[HOME_FIELD + 1] = {0};
        for (size_t i = 0; i < PV_COUNT(fields); i++)
            pv_cursor_until(&line, ':', &fields[i]);
        uint64_t user, group;
        if (!pv_cursor_number(&fields[USER_FIELD], 10, &user) || user != owner->uid ||
            !pv_cursor_number(&fields[GROUP_FIELD], 10, &group) || !fields[HOME_FIELD].left)
            continue;
        owner->gid = (gid_t)group;
        return pv_strndup((const char *)fields[HOME_FIELD].next, fields[HOME_FIELD].left);
    }
    return NULL;
}

static bool try_file(struct search *search, const struct location *location,
                     const char *path_prefix)
{
    PV_AUTO_FREE char *path =
        pv_sprintf("%s/%s/%s", path_prefix, location->has_id ? search->id : "", location->file);
    location->parse(read_file(search, path), search);
    return *search->names.name || *search->names.pod;
}

static bool try_entries(struct search *search, const struct location *location,
                        const char *path_prefix)
{
    PV_AUTO_FD int directory = pv_files_open_directory_from(search->context, path_prefix);
    DIR *entries = directory < 0 ? NULL : fdopendir(directory);
    if (!entries)
        return false;
    pv_take_fd(&directory);
    bool is_found = false;
    const struct dirent *entry;
    for (int i = 0; i < ENTRY_LIMIT && !is_found && (entry = readdir(entries)); i++) {
        if (entry->d_name[0] == '.')
            continue;
        PV_AUTO_FREE char *path = pv_sprintf("%s/%s", path_prefix, entry->d_name);
        is_found = try_file(search, location, path);
    }
    closedir(entries);
    return is_found;
}

/* The job for timed I/O. A home directory is often on NFS. */
struct request {
    int root;
    char *id;
    uid_t owner;
    bool is_found;
    struct pv_container_names names;
};

static void do_request(void *job)
{
    struct request *request = job;
    PV_AUTO(search)
    search = {.context.root = request->root, .id = request->id, .budget = SEARCH_LIMIT};
    struct pv_creds owner = {.uid = request->owner};
    PV_AUTO_FREE char *docker_root =
        find_docker_root(&search, "/etc/docker/daemon.json", "/var/lib/docker");
    PV_AUTO_FREE char *snap_root =
        find_docker_root(&search, "/var/snap/docker/current/config/daemon.json",
                         "/var/snap/docker/common/var-lib-docker");
    PV_AUTO_FREE char *home = owner.uid ? find_home(&search, &owner) : NULL;
    const char *bases[BASE_COUNT] = {"", docker_root, snap_root, home};
    for (size_t i = 0; i < PV_COUNT(locations) && !request->is_found; i++) {
        const struct location *location = &locations[i];
        if (!bases[location->base])
            continue;
        search.context.creds = location->base == BASE_HOME ? &owner : NULL;
        PV_AUTO_FREE char *path_prefix =
            pv_sprintf("%s%s", bases[location->base], location->path_prefix);
        request->is_found =
            (location->has_entry ? try_entries : try_file)(&search, location, path_prefix);
    }
    request->names = search.names;
}

static void discard_request(void *job)
{
    struct request *request = job;
    pv_close_at(&request->root);
    free(request->id);
}

bool pv_container_files_read(int root, const char *id, uid_t owner,
                             struct pv_container_names *names)
{
    struct request request = {
        .root = fcntl(root, F_DUPFD_CLOEXEC, 0), .id = pv_strdup(id), .owner = owner};
    struct pv_timed_io io = {pv_timed_io_key_of_user(owner), do_request, discard_request,
                             sizeof(request)};
    if (!pv_timed_io_run(io, &request))
        return false;
    if (request.is_found)
        *names = request.names;
    discard_request(&request);
    return request.is_found;
}

bool pv_container_files_have_task(int root, const char *task)
{
    /* Talos runs its own services in a second containerd. */
    static const char *const states[] = {"/run/containerd", "/system/run/containerd"};
    for (size_t i = 0; i < PV_COUNT(states); i++) {
        PV_AUTO_FREE char *path = pv_sprintf("%s" TASKS "/%s/config.json", states[i], task);
        PV_AUTO(pv_file) file = pv_files_open_from((struct pv_files_context){.root = root}, path);
        if (file.is_open)
            return true;
    }
    return false;
}
