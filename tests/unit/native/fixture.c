#include "fixture.h"

#include <check.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "target/procfs.h"

void observer_begin(struct observer *observer, pid_t pid)
{
    ck_assert_ptr_null(pv_process_open(pid, &observer->process));
    observer->modules = pv_modules_new();
    observer->space = pv_address_space_new(observer->modules, observer->process);
    observer->names = pv_symbolizer_new();
}

void observer_release(struct observer *observer)
{
    pv_symbolizer_free(observer->names);
    if (observer->space)
        pv_address_space_free(observer->space);
    pv_modules_free(observer->modules);
    if (observer->process)
        pv_process_free(observer->process);
}

void *observer_map(struct observer *observer, const char *path, struct pv_module **module)
{
    PV_AUTO_FD int fd = open(path, O_RDONLY);
    off_t size = lseek(fd, 0, SEEK_END);
    void *start = mmap(NULL, (size_t)size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    ck_assert_msg(start != MAP_FAILED, "cannot map %s", path);
    uint64_t within;
    pv_address_space_expire(observer->space);
    *module = pv_address_space_locate(observer->space, (uintptr_t)start, &within);
    return start;
}

const struct pv_symbolized *observer_name(struct observer *observer, struct pv_module *module,
                                          uint64_t address, enum pv_symbolize_detail detail)
{
    const struct pv_symbolized *name = pv_symbolizer_find(observer->names, module, address, detail);
    if (name)
        return name;
    ck_assert(pv_symbolizer_wait(observer->names, INT64_MAX));
    name = pv_symbolizer_find(observer->names, module, address, detail);
    ck_assert_ptr_nonnull(name);
    return name;
}

uint64_t fixture_symbol(const char *path, const char *symbol, uint64_t *size)
{
    PV_AUTO_FREE char *command =
        pv_sprintf("nm --synthetic -S '%s' | grep -m1 ' %s$'", path, symbol);
    FILE *output = popen(command, "r");
    char line[512] = "";
    ck_assert_msg(fgets(line, sizeof(line), output), "%s has no %s", path, symbol);
    pclose(output);
    char *rest;
    uint64_t address = strtoull(line, &rest, 16);
    if (size)
        *size = strtoull(rest, NULL, 16);
    return address;
}

void fixture_read(const char *path, struct pv_text *bytes)
{
    ck_assert(pv_procfs_read(AT_FDCWD, path, SIZE_MAX / 2, bytes));
}

void fixture_write(const char *path, const void *bytes, size_t size)
{
    PV_AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0700);
    ck_assert_int_eq(write(fd, bytes, size), size);
}

void fixture_copy(const char *from, const char *to)
{
    PV_AUTO(pv_text) bytes = {0};
    fixture_read(from, &bytes);
    fixture_write(to, pv_text_string(&bytes), pv_text_length(&bytes));
}

const char *scratch_path(struct scratch *scratch, const char *name)
{
    if (scratch->paths.count == 0)
        PV_PUSH(&scratch->paths, mkdtemp(pv_strdup(FIXTURE("scratch-XXXXXX"))));
    char *path = pv_sprintf("%s/%s", scratch->paths.items[0], name);
    for (char *slash = path + strlen(scratch->paths.items[0]); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    PV_PUSH(&scratch->paths, path);
    return path;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

void scratch_release(struct scratch *scratch)
{
    if (scratch->paths.count)
        nftw(scratch->paths.items[0], remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    PV_EACH (path, &scratch->paths)
        free(*path);
    PV_ARRAY_RELEASE(&scratch->paths);
}
