#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/container.h"
#include "unit.h"

#define SHORT_ID "0123456789ab"
#define ID SHORT_ID "cdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define TASKS "containerd/io.containerd.runtime.v2.task/"
#define DOCKER_FILE "var/lib/docker/containers/" ID "/config.v2.json"
#define DOCKER_CGROUP "0::/system.slice/docker-" ID ".scope\n"
#define USER_CGROUP "0::/user.slice/user-1000.slice/user@1000.service/libpod-" ID ".scope/container"

/* In files, ' stands for ". */
#define KUBELET_LABELS                                                                             \
    "{'io.kubernetes.container.name':'web','io.kubernetes.pod.name':'shop-1',"                     \
    "'io.kubernetes.pod.namespace':'prod'}"
#define POD "'io.kubernetes.cri.sandbox-name':'shop-1','io.kubernetes.cri.sandbox-namespace':'prod'"
#define STORAGE "[{'id':'" ID "0','names':['other']},{'id':'" ID "','names':['web','alias']}]"

struct host {
    char root[sizeof("/tmp/pitviper-XXXXXX")];
    struct pv_containers containers;
};

static void host_init(struct host *host)
{
    *host = (struct host){.root = "/tmp/pitviper-XXXXXX"};
    ck_assert_ptr_null(pv_containers_open(&host->containers, mkdtemp(host->root)));
    /* A user's files are read with that user's credentials. */
    umask(022);
    chmod(host->root, 0755);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void host_release(struct host *host)
{
    pv_containers_release(&host->containers);
    nftw(host->root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static char *make_way(const struct host *host, const char *name)
{
    char *path = pv_sprintf("%s/%s", host->root, name);
    for (char *slash = path + strlen(host->root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }
    return path;
}

static void put(const struct host *host, const char *name, const char *content)
{
    PV_AUTO_FREE char *path = make_way(host, name);
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    for (; *content; content++)
        fputc(*content == '\'' ? '"' : *content, file);
    fclose(file);
}

static void assert_names(struct host *host, const char *cgroups, int64_t now, const char *expected)
{
    const struct pv_container *found = pv_containers_find_by_cgroups(
        &host->containers, pv_cursor_over(cgroups, strlen(cgroups)), now);
    PV_AUTO_FREE char *names = found ? pv_sprintf("%s/%s/%s", found->names.pod_namespace,
                                                  found->names.pod, found->names.name)
                                     : pv_strdup("none");
    ck_assert_str_eq(names, expected);
}

static const struct {
    const char *cgroups, *path, *content, *names;
} cases[] = {
    {DOCKER_CGROUP, DOCKER_FILE,
     "{'Up':true,'Config':{'Name':'no','Env':['A=\\'}]\\\\'],'Labels':null},'Name':'/w\\u0065b'}",
     "//web"},
    {"4:cpu:/../../pod1/" ID "\n0::/\n", DOCKER_FILE,
     "{'Config':{'Labels':" KUBELET_LABELS "},'Name':'/k8s_web_shop-1'}", "prod/shop-1/web"},
    {"0::/kubepods.slice/cri-containerd-" ID ".scope", "run/" TASKS "k8s.io/" ID "/config.json",
     "{'annotations':{'io.kubernetes.cri.container-name':'web'," POD "}}", "prod/shop-1/web"},
    {"0::/kubepods/pod1/" ID, "run/k3s/" TASKS "k8s.io/" ID "/config.json",
     "{'annotations':{" POD "}}", "prod/shop-1/" SHORT_ID},
    {"0::/kubepods/pod1/" ID, "run/k0s/" TASKS "k8s.io/" ID "/config.json",
     "{'annotations':{" POD "}}", "prod/shop-1/" SHORT_ID},
    {"0::/kubepods/pod1/" ID, "var/snap/microk8s/common/run/" TASKS "k8s.io/" ID "/config.json",
     "{'annotations':{" POD "}}", "prod/shop-1/" SHORT_ID},
    {"0::/system/apid\n", "system/run/" TASKS "system/apid/config.json", "{}", "//apid"},
    {DOCKER_CGROUP, "var/snap/docker/common/var-lib-docker/containers/" ID "/config.v2.json",
     "{'Name':'/web'}", "//web"},
    {"0::/default/" ID, "run/" TASKS "default/" ID "/config.json",
     "{\n\t'annotations' : {\r\n 'nerdctl/name' : 'web'\n}\n}\n", "//web"},
    {"0::/default/a-long-plain-id\n", "run/" TASKS "default/a-long-plain-id/config.json", "{}",
     "//a-long-plain-id"},
    {"0::/default/web\n", "run/" TASKS "default/other/config.json", "{}", "none"},
    {"0::/kubepods.slice/crio-" ID ".scope",
     "run/containers/storage/overlay-containers/" ID "/userdata/config.json",
     "{'annotations':" KUBELET_LABELS "}", "prod/shop-1/web"},
    {"0::/kubepods.slice/crio-conmon-" ID ".scope", DOCKER_FILE, "{'Name':'/web'}", "none"},
    {"0::/machine.slice/libpod-" ID ".scope",
     "var/lib/containers/storage/overlay-containers/containers.json", STORAGE, "//web"},
    {USER_CGROUP, "home/u/.local/share/containers/storage/vfs-containers/volatile-containers.json",
     STORAGE, "//web"},
    {USER_CGROUP, "home/u/.local/share/docker/containers/" ID "/config.v2.json", "{'Name':'/web'}",
     "//web"},
    {DOCKER_CGROUP, DOCKER_FILE, "", "//" SHORT_ID},
    {DOCKER_CGROUP, DOCKER_FILE, "{'Name':'/cut-o", "//" SHORT_ID},
    {DOCKER_CGROUP, DOCKER_FILE, "{'Name':['/web'],'Config':]]}", "//" SHORT_ID},
    {DOCKER_CGROUP, DOCKER_FILE, "{'Name':'" ID ID ID ID "'}", "//" SHORT_ID},
};

UNIT_TEST(test_each_runtime_names_its_container)
{
    for (size_t i = 0; i < PV_COUNT(cases); i++) {
        PV_AUTO(host) host;
        host_init(&host);
        put(&host, "etc/passwd", "root:x:0:0::/root:/bin/sh\n\nu:x:1000:5::/home/u:/bin/sh\n");
        put(&host, cases[i].path, cases[i].content);
        assert_names(&host, cases[i].cgroups, 0, cases[i].names);
    }
}

UNIT_TEST(test_snap_s_docker_is_found_through_its_settings_and_links)
{
    PV_AUTO(host) host;
    host_init(&host);
    put(&host, "var/snap/docker/17/config/daemon.json", "{'data-root': '/data'}");
    put(&host, "disk/containers/" ID "/config.v2.json", "{'Name':'/web'}");
    ck_assert_int_eq(symlinkat("17", host.containers.root, "var/snap/docker/current"), 0);
    ck_assert_int_eq(symlinkat("/disk", host.containers.root, "data"), 0);
    assert_names(&host, DOCKER_CGROUP, 0, "//web");
}

UNIT_TEST(test_late_file_is_found_and_then_remembered)
{
    PV_AUTO(host) host;
    host_init(&host);
    assert_names(&host, DOCKER_CGROUP, 0, "//" SHORT_ID);
    put(&host, "etc/docker/daemon.json", "\xef\xbb\xbf{\r\n'data-root': '/data/'}");
    put(&host, "data/containers/" ID "/config.v2.json", "{'Name':'/web'}");
    assert_names(&host, DOCKER_CGROUP, 1, "//" SHORT_ID);
    assert_names(&host, DOCKER_CGROUP, PV_SECOND, "//web");
    put(&host, "data/containers/" ID "/config.v2.json", "{'Name':'/renamed'}");
    assert_names(&host, DOCKER_CGROUP, 60 * PV_SECOND, "//web");
    assert_names(&host, DOCKER_CGROUP, 600 * PV_SECOND, "//renamed");
}

UNIT_TEST(test_pipe_and_link_out_of_the_root_are_not_read)
{
    PV_AUTO(host) host;
    host_init(&host);
    PV_AUTO_FREE char *path = make_way(&host, DOCKER_FILE);
    ck_assert_int_eq(mkfifo(path, 0600), 0);
    assert_names(&host, DOCKER_CGROUP, 0, "//" SHORT_ID);
    put(&host, "file", "{'Name':'/web'}");
    PV_AUTO_FREE char *outside = make_way(&host, "file");
    ck_assert(unlink(path) == 0 && symlink(outside, path) == 0);
    assert_names(&host, DOCKER_CGROUP, PV_SECOND, "//" SHORT_ID);
}

UNIT_TEST(test_remembered_containers_are_bounded)
{
    PV_AUTO(host) host;
    host_init(&host);
    const int count = 3000;
    for (int i = 0; i < count; i++) {
        PV_AUTO_FREE char *cgroups = pv_sprintf("0::/docker/%064x", i);
        assert_names(&host, cgroups, 0, "//000000000000");
    }
    ck_assert_int_lt(host.containers.known.count, count);
}
