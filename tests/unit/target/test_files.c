#include <fcntl.h>
#include <signal.h>

#include "target/fs/files.h"
#include "unit.h"

static bool can_open(const char *path)
{
    PV_AUTO_PTR(pv_process) process = NULL;
    ck_assert_ptr_null(pv_process_open(getpid(), &process));
    PV_AUTO(pv_file) file = pv_files_open(process, path);
    return file.is_open;
}

UNIT_TEST(test_kernel_s_own_files_are_not_opened)
{
    ck_assert(can_open("/etc/passwd"));
    ck_assert(!can_open("/proc/self/environ"));
    ck_assert(!can_open("/sys/devices/system/cpu/online"));
    ck_assert(!can_open("/proc/self/root/etc/passwd"));
    ck_assert(!can_open("/dev/zero"));
}

UNIT_TEST(test_fifo_and_leased_file_are_not_waited_for)
{
    char path[] = "/tmp/pitviper-test-XXXXXX";
    PV_AUTO_FD int file = mkstemp(path);
    signal(SIGIO, SIG_IGN);
    ck_assert_int_eq(fcntl(file, F_SETLEASE, F_WRLCK), 0);
    ck_assert(!can_open(path));
    ck_assert_int_eq(unlink(path), 0);
    ck_assert_int_eq(mkfifo(path, 0600), 0);
    ck_assert(!can_open(path));
    unlink(path);
}

UNIT_TEST(test_borrowed_rights_are_given_back)
{
    PV_AUTO_PTR(pv_process) process = NULL;
    ck_assert_ptr_null(pv_process_open(getpid(), &process));
    PV_AUTO(pv_creds) before = {0}, during = {0}, after = {0}, nobody = pv_creds_of_nobody();
    struct pv_creds_saved saved;
    ck_assert(pv_creds_read(process, &before));
    bool is_overridden = pv_creds_override(&saved, &nobody);
    bool is_read = pv_creds_read(process, &during);
    pv_creds_saved_release(&saved);
    ck_assert(is_read && pv_creds_read(process, &after));
    ck_assert_uint_eq(during.uid, is_overridden ? nobody.uid : before.uid);
    ck_assert_uint_eq(during.overrides, is_overridden ? 0 : before.overrides);
    ck_assert(after.uid == before.uid && after.gid == before.gid);
    ck_assert(after.overrides == before.overrides && after.groups.count == before.groups.count);
}
