/* Each test has a process to itself, so it may change its directory, limits and descriptors. */
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "format/io/output.h"
#include "profile/example.h"
#include "unit.h"

enum {
    NOBODY = 65534
};

/* A working directory that is removed at the end of its scope. */
struct scratch {
    char path[32];
};

#define SCRATCH __attribute__((unused)) PV_AUTO(scratch)

static struct scratch scratch_enter(void)
{
    struct scratch scratch = {"/tmp/pitviper-test-XXXXXX"};
    ck_assert_ptr_nonnull(mkdtemp(scratch.path));
    ck_assert_int_eq(chdir(scratch.path), 0);
    setenv("TMPDIR", scratch.path, true);
    return scratch;
}

/* Root's rights over files go with its file system user id. Others keep theirs. */
static struct scratch scratch_enter_unprivileged(void)
{
    setfsuid(NOBODY);
    return scratch_enter();
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void scratch_release(struct scratch *scratch)
{
    chmod(scratch->path, 0700);
    nftw(scratch->path, remove_one, 4, FTW_DEPTH | FTW_PHYS);
    setfsuid(geteuid());
}

static void put_text(FILE *out, const void *text)
{
    fputs(text, out);
}

static struct pv_error *try_to_save(const char *path, const char *text)
{
    PV_AUTO_PTR(pv_output) output = NULL;
    PV_TRY(pv_output_open(path, NULL, &output));
    return pv_output_write(output, put_text, text);
}

static void save(const char *path, const char *text)
{
    PV_AUTO_PTR(pv_error) error = try_to_save(path, text);
    ck_assert_msg(!error, "%s", error->message);
}

static void assert_reads(int fd, const char *expected)
{
    char text[64] = "";
    ck_assert_int_ge(read(fd, text, sizeof(text) - 1), 0);
    ck_assert_str_eq(text, expected);
}

static void assert_holds(const char *path, const char *expected)
{
    PV_AUTO_FD int fd = open(path, O_RDONLY);
    assert_reads(fd, expected);
}

static struct stat status_of(const char *path)
{
    struct stat status;
    ck_assert_int_eq(lstat(path, &status), 0);
    return status;
}

static size_t count_files(void)
{
    glob_t found = {0};
    glob("{*,.[!.]*}", GLOB_BRACE, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void assert_refused(const char *path, const char *cause)
{
    PV_AUTO_PTR(pv_output) output = NULL;
    PV_AUTO_PTR(pv_error) error = pv_output_open(path, NULL, &output);
    ck_assert_msg(error && error->remedy, "'%s' was accepted", path);
    assert_contains(error->message, cause);
}

UNIT_TEST(test_unwritable_path_is_refused_at_once)
{
    SCRATCH scratch = scratch_enter_unprivileged();
    save("read-only", "old");
    ck_assert_int_eq(chmod("read-only", 0400) | mkdir("shut", 0500) | symlink("loop", "loop"), 0);
    assert_refused("missing/out", "No such file");
    assert_refused("shut", "Is a directory");
    assert_refused("shut/", "Is a directory");
    assert_refused("shut/out", "Permission denied");
    assert_refused("read-only", "Permission denied");
    assert_refused("loop", "symbolic links");
    assert_refused("/dev/fd/999", "Bad file descriptor");
}

UNIT_TEST(test_nothing_exists_until_it_is_written)
{
    SCRATCH scratch = scratch_enter();
    struct pv_owner owner = {geteuid() == 0 ? NOBODY : geteuid(), getegid()};
    umask(027);
    PV_AUTO_PTR(pv_output) output = NULL;
    ck_assert_ptr_null(pv_output_open("out", &owner, &output));
    ck_assert_uint_eq(count_files(), 0);
    ck_assert_ptr_null(pv_output_write(output, put_text, "new"));
    ck_assert_uint_eq(count_files(), 1);
    ck_assert_uint_eq(status_of("out").st_uid, owner.uid);
    ck_assert_uint_eq(status_of("out").st_mode, S_IFREG | 0640);
}

UNIT_TEST(test_file_is_replaced_whole_and_keeps_its_mode_and_links)
{
    SCRATCH scratch = scratch_enter();
    ck_assert_int_eq(mkdir("links", 0700) | symlink("../out", "links/latest"), 0);
    save("links/latest", "old");
    ck_assert_int_eq(chmod("out", 0604), 0);
    PV_AUTO_FD int reader = open("out", O_RDONLY);
    save("links/latest", "new");
    assert_reads(reader, "old");
    assert_holds("out", "new");
    ck_assert_uint_eq(status_of("out").st_mode, S_IFREG | 0604);
    ck_assert(S_ISLNK(status_of("links/latest").st_mode));
}

UNIT_TEST(test_writable_file_in_an_unwritable_directory_is_overwritten)
{
    SCRATCH scratch = scratch_enter_unprivileged();
    save("out", "old");
    ck_assert_int_eq(chmod(".", 0500), 0);
    save("out", "much longer");
    assert_holds("out", "much longer");
    save("out", "short");
    assert_holds("out", "short");
}

UNIT_TEST(test_fifo_is_written_in_place)
{
    SCRATCH scratch = scratch_enter();
    ck_assert_int_eq(mkfifo("fifo", 0600), 0);
    PV_AUTO_FD int reader = open("fifo", O_RDONLY | O_NONBLOCK);
    save("fifo", "new");
    assert_reads(reader, "new");
}

UNIT_TEST(test_redirected_standard_output_keeps_what_it_holds)
{
    SCRATCH scratch = scratch_enter();
    PV_AUTO_FD int kept = dup(STDOUT_FILENO);
    PV_AUTO_FD int log = open("log", O_WRONLY | O_CREAT, 0600);
    dup2(log, STDOUT_FILENO);
    save("-", "one ");
    save("/dev/stdout", "two");
    dup2(kept, STDOUT_FILENO);
    assert_holds("log", "one two");
}

UNIT_TEST(test_closed_pipe_is_gone_and_needs_no_rescue)
{
    SCRATCH scratch = scratch_enter();
    signal(SIGPIPE, SIG_IGN);
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    close(ends[0]);
    PV_AUTO_FREE char *path = pv_sprintf("/dev/fd/%d", ends[1]);
    PV_AUTO_PTR(pv_error) error = try_to_save(path, "new");
    ck_assert(error && error->status == PV_GONE);
    ck_assert_uint_eq(count_files(), 0);
}

UNIT_TEST(test_output_that_cannot_be_stored_is_rescued_to_a_private_file)
{
    SCRATCH scratch = scratch_enter();
    ck_assert_int_eq(mkdir("gone", 0700), 0);
    PV_AUTO_PTR(pv_output) output = NULL;
    ck_assert_ptr_null(pv_output_open("gone/out.svg", NULL, &output));
    ck_assert_int_eq(rmdir("gone"), 0);
    PV_AUTO_PTR(pv_error) error = pv_output_write(output, put_text, "new");

    char rescued[128] = "";
    ck_assert(error && sscanf(error->remedy, "%*[^']'%127[^']", rescued) == 1);
    assert_contains(rescued, scratch.path);
    assert_contains(rescued, ".svg");
    assert_holds(rescued, "new");
    ck_assert_uint_eq(status_of(rescued).st_mode, S_IFREG | 0600);
}

/* A limit on the size of files stands in for a full disk. */
static void assert_old_file_survives_lack_of_room(void)
{
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){8, usual.rlim_max});
    PV_AUTO_PTR(pv_error) error = try_to_save("out", "more than there is room for");
    setrlimit(RLIMIT_FSIZE, &usual);
    ck_assert(error && strstr(error->message, "File too large"));
    assert_holds("out", "old");
    ck_assert_uint_eq(count_files(), 1);
}

UNIT_TEST(test_lack_of_room_never_destroys_the_old_file)
{
    SCRATCH scratch = scratch_enter_unprivileged();
    save("out", "old");
    assert_old_file_survives_lack_of_room();
    ck_assert_int_eq(chmod(".", 0500), 0);
    assert_old_file_survives_lack_of_room();
}
