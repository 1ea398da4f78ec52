#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "target/fs/lookup.h"
#include "unit.h"

struct tree {
    char path[sizeof("/tmp/pitviper-XXXXXX")];
    int root;
};

static const char *const links[][2] = {
    {"absolute", "/a/b"}, {"relative", "a/b"}, {"a/up", ".."},           {"a/b/out", "../../../.."},
    {"a/leaf", "b/file"}, {"loop", "loop"},    {"dangling", "/nothing"}, {"a/slash", "b/"},
};

/* The root is the working directory, and has a file beside it that must never be found. */
static void tree_init(struct tree *tree)
{
    *tree = (struct tree){"/tmp/pitviper-XXXXXX", -1};
    ck_assert(mkdtemp(tree->path) && chdir(tree->path) == 0 && close(creat("secret", 0600)) == 0);
    ck_assert(mkdir("root", 0700) == 0 && chdir("root") == 0);
    ck_assert(mkdir("a", 0700) == 0 && mkdir("a/b", 0700) == 0);
    ck_assert(close(creat("file", 0600)) == 0 && close(creat("a/b/file", 0600)) == 0);
    for (size_t i = 0; i < PV_COUNT(links); i++)
        ck_assert_int_eq(symlink(links[i][1], links[i][0]), 0);
    tree->root = open(".", O_PATH);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void tree_release(struct tree *tree)
{
    pv_close_at(&tree->root);
    nftw(tree->path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* Closes it. 0 if it is none. */
static ino_t inode_of(int fd)
{
    struct stat facts = {0};
    fstat(fd, &facts);
    pv_close_at(&fd);
    return facts.st_ino;
}

static void assert_finds(const struct tree *tree, const char *path, const char *expected)
{
    ino_t wanted = expected ? inode_of(open(expected, O_PATH)) : 0;
    ck_assert_msg(inode_of(pv_lookup(tree->root, path, true)) == wanted, "%s", path);
}

UNIT_TEST(test_links_are_followed_and_never_out_of_the_root)
{
    static const char *const cases[][2] = {
        {"/absolute/file", "a/b/file"},
        {"/relative/../b/./file", "a/b/file"},
        {"//a/leaf", "a/b/file"},
        {"/a/b/out/file", "file"},
        {"/a/b/out/secret", NULL},
        {"/../secret", NULL},
        {"/../../file", "file"},
        {"/loop", NULL},
        {"/dangling", NULL},
        {"/file/", NULL},
        {"/file/../file", NULL},
        {"", NULL},
        {"a/up/relative/file", "a/b/file"},
        {"absolute/file", NULL},
        {"a/b/out/file", NULL},
        {"../root/file", NULL},
    };
    PV_AUTO(tree) tree;
    tree_init(&tree);
    for (size_t i = 0; i < PV_COUNT(cases); i++)
        assert_finds(&tree, cases[i][0], cases[i][1]);
    ck_assert_uint_eq(inode_of(pv_lookup(tree.root, "/relative/../leaf", false)),
                      inode_of(open("a/leaf", O_PATH | O_NOFOLLOW)));
}

UNIT_TEST(test_relative_paths_that_stay_inside_lead_where_the_kernel_leads)
{
    static const char *const names[] = {"a", "b", "..", ".", "file", "relative", "leaf", "slash"};
    PV_AUTO(tree) tree;
    tree_init(&tree);
    size_t found = 0;
    for (uint64_t seed = 1; seed <= 2000; seed++) {
        PV_AUTO(pv_text) path = {0};
        pv_text_add(&path, "a/b/..");
        unsigned ups = 0;
        for (uint64_t i = 0; i <= seed % 4; i++) {
            const char *name = names[pv_hash_word(seed * 4 + i) % PV_COUNT(names)];
            if (strcmp(name, "..") != 0 || ups++ == 0)
                pv_text_printf(&path, "/%s", name);
        }
        assert_finds(&tree, pv_text_string(&path), pv_text_string(&path));
        found += access(pv_text_string(&path), F_OK) == 0;
    }
    ck_assert_uint_gt(found, 200);
}

UNIT_TEST(test_directory_that_is_moved_during_the_walk_does_not_lead_outside)
{
    PV_AUTO(tree) tree;
    tree_init(&tree);
    pid_t parent = getpid(), mover = fork();
    while (mover == 0)
        if (rename("a/b", "b") != 0 || rename("b", "a/b") != 0 || getppid() != parent)
            _exit(0);
    size_t escapes = 0;
    for (int i = 0; i < 3000; i++)
        escapes += inode_of(pv_lookup(tree.root, "/a/b/../../secret", true)) != 0;
    kill(mover, SIGKILL);
    waitpid(mover, NULL, 0);
    ck_assert_uint_eq(escapes, 0);
}

UNIT_TEST(test_link_of_another_user_in_a_shared_directory_is_refused)
{
    PV_AUTO(tree) tree;
    tree_init(&tree);
    ck_assert_int_eq(chmod("a", 01777), 0);
    assert_finds(&tree, "/a/leaf", "a/b/file");
    bool is_planted = lchown("a/leaf", 4321, 4321) == 0;
    assert_finds(&tree, "/a/leaf", is_planted ? NULL : "a/b/file");
}
