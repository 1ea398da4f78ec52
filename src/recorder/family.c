#include "recorder/family.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "host/children.h"

/* Only a thread that runs can make a child, but one that sleeps can inherit another's. */
#define FULL_SEARCH_GAP (250 * PV_MILLISECOND)
/* Without the kernel's lists of children, every search reads all of /proc. */
#define SCAN_GAP (50 * PV_MILLISECOND)

struct search {
    struct pv_family *family;
    struct pv_subject *parent;
};

static struct pv_modules *modules_for(const struct pv_family *family, enum pv_native_use use)
{
    return family->native == use ? family->modules : NULL;
}

static void enter(struct pv_family *family, struct pv_subject *subject, struct pv_subject *parent)
{
    if (pv_family_find(family, subject->process->pid)) {
        pv_subject_free(subject);
        return;
    }
    subject->host_modules = modules_for(family, PV_NATIVE_FOR_HOSTS);
    pv_resolver_add_subject(family->resolver, subject, parent);
    pv_map_set_pointer(&family->by_pid, (uint64_t)subject->process->pid, subject);
    PV_PUSH(&family->members, subject);
}

static struct pv_error *add(struct pv_family *family, pid_t pid, struct pv_subject *parent)
{
    struct pv_subject *subject = NULL;
    PV_TRY(pv_subject_open(pid, modules_for(family, PV_NATIVE_FOR_ALL), &subject));
    enter(family, subject, parent);
    return NULL;
}

void pv_family_init(struct pv_family *family, struct pv_resolver *resolver,
                    enum pv_native_use native)
{
    family->modules = pv_modules_new();
    family->native = native;
    family->resolver = resolver;
    family->lacks_child_lists = access("/proc/thread-self/children", F_OK) != 0;
}

struct pv_error *pv_family_add(struct pv_family *family, pid_t id)
{
    return add(family, id, NULL);
}

void pv_family_add_core(struct pv_family *family, const struct pv_core *core)
{
    enter(family,
          pv_subject_new(pv_process_open_core(core), modules_for(family, PV_NATIVE_FOR_ALL)), NULL);
}

void pv_family_adopt_orphans(struct pv_family *family)
{
    family->adopts_orphans = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

static void consider_child(void *context, pid_t child)
{
    const struct search *search = context;
    struct pv_family *family = search->family;
    if (child == getpid() || pv_map_find(&family->by_pid, (uint64_t)child))
        return;
    PV_AUTO_PTR(pv_error) error = add(family, child, search->parent);
    if (!error)
        return;
    if (error->status == PV_GONE) {
        if (family->adopts_orphans)
            waitpid(child, NULL, WNOHANG);
        return;
    }
    pv_map_set_pointer(&family->by_pid, (uint64_t)child, NULL);
    if (!family->has_refusals)
        pv_log_note("leaving out a child, and any others like it: %s", error->message);
    family->has_refusals = true;
}

static void consider_process(void *context, pid_t parent, pid_t child)
{
    struct pv_family *family = context;
    struct search search = {family, pv_family_find(family, parent)};
    if (family->adopts_orphans && parent == getpid())
        search.parent = pv_family_root(family);
    if (search.parent)
        consider_child(&search, child);
}

static void search_threads(struct pv_family *family, struct pv_subject *subject, bool all)
{
    struct search search = {family, subject};
    PV_EACH (thread, &subject->threads.list)
        if (all || (*thread)->has_run)
            pv_children_of_thread(subject->process->task_dir, (*thread)->tid, consider_child,
                                  &search);
}

static void search_orphans(struct pv_family *family)
{
    struct search search = {family, pv_family_root(family)};
    PV_AUTO_FD int own_tasks = open("/proc/self/task", O_PATH | O_DIRECTORY | O_CLOEXEC);
    pv_children_of_thread(own_tasks, getpid(), consider_child, &search);
}

static void drop_ended(struct pv_family *family)
{
    size_t kept = 1;
    for (size_t i = 1; i < family->members.count; i++) {
        struct pv_subject *subject = family->members.items[i];
        if (!subject->has_ended) {
            family->members.items[kept++] = subject;
            continue;
        }
        pv_map_remove(&family->by_pid, (uint64_t)subject->process->pid);
        pv_subject_free(subject);
    }
    family->members.count = kept;
}

/* A pid that was refused may belong to another process by now. */
static void forget_refusals(struct pv_family *family)
{
    if (family->by_pid.count == family->members.count)
        return;
    pv_map_clear(&family->by_pid);
    PV_EACH (member, &family->members)
        pv_map_set_pointer(&family->by_pid, (uint64_t)(*member)->process->pid, *member);
}

void pv_family_visit(struct pv_family *family, bool grow,
                     void (*visit)(void *context, struct pv_subject *subject), void *context)
{
    int64_t now = pv_clock_now();
    bool is_full = grow && now >= family->next_full_search;
    if (is_full) {
        family->next_full_search = now + (family->lacks_child_lists ? SCAN_GAP : FULL_SEARCH_GAP);
        forget_refusals(family);
    }
    if (is_full && family->lacks_child_lists)
        pv_children_scan(consider_process, family);
    else if (grow && family->adopts_orphans)
        search_orphans(family);
    for (size_t i = 0; i < family->members.count; i++) {
        visit(context, family->members.items[i]);
        if (grow && !family->lacks_child_lists)
            search_threads(family, family->members.items[i], is_full);
    }
    drop_ended(family);
}

void pv_family_release(struct pv_family *family)
{
    PV_EACH (member, &family->members)
        pv_subject_free(*member);
    PV_ARRAY_RELEASE(&family->members);
    pv_map_release(&family->by_pid);
    if (family->modules)
        pv_modules_free(PV_TAKE(family->modules));
}
