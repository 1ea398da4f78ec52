#include "recorder/family.h"

#include <fcntl.h>

#include "base/clock.h"
#include "host/children.h"
#include "recorder/descriptors.h"

/* Only a thread that runs can make a child, but one that sleeps can inherit another's. */
#define FULL_SEARCH_GAP (250 * PV_MILLISECOND)
/* Without the kernel's lists of children, every search reads all of /proc. */
#define SCAN_GAP (50 * PV_MILLISECOND)
/* For this long, a new program may yet turn out to be Python, or to start it. */
#define YOUTH PV_SECOND

enum {
    /* A daemon forks twice, and each parent may exit between the reading of two lists. */
    LAST_SEARCHES = 3
};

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
    pv_resolver_add_subject(family->resolver, subject, parent);
    pv_map_set_pointer(&family->by_pid, (uint64_t)subject->process->pid, subject);
    PV_PUSH(&family->members, subject);
    family->root = family->root ?: subject;
}

static struct pv_error *add(struct pv_family *family, pid_t pid, struct pv_subject *parent)
{
    bool wants_only_python = parent && family->reach == PV_REACH_PYTHONS;
    struct pv_modules *modules = modules_for(family, PV_NATIVE_FOR_ALL);
    struct pv_subject *subject = NULL;
    PV_TRY(pv_subject_open(pid, wants_only_python ? NULL : modules, &subject));
    if (wants_only_python)
        subject->runtime_modules = modules;
    else
        subject->host_modules = modules_for(family, PV_NATIVE_FOR_HOSTS);
    enter(family, subject, parent);
    return NULL;
}

void pv_family_init(struct pv_family *family)
{
    family->modules = pv_modules_new();
    family->lacks_child_lists = !pv_children_are_listed();
}

struct pv_error *pv_family_add(struct pv_family *family, pid_t id)
{
    PV_TRY(pv_descriptors_check_room(family->root ? PV_NEED_OPTIONAL : PV_NEED_ESSENTIAL));
    return add(family, id, NULL);
}

void pv_family_add_ended(struct pv_family *family, pid_t pid)
{
    enter(family, pv_subject_new(pv_process_open_opaque(pid, NULL), NULL), NULL);
}

void pv_family_add_core(struct pv_family *family, const struct pv_core *core)
{
    struct pv_subject *subject =
        pv_subject_new(pv_process_open_core(core), modules_for(family, PV_NATIVE_FOR_ALL));
    subject->host_modules = modules_for(family, PV_NATIVE_FOR_HOSTS);
    enter(family, subject, NULL);
}

static void consider_child(void *context, pid_t child)
{
    const struct search *search = context;
    struct pv_family *family = search->family;
    if (child == getpid() || pv_family_find(family, child) ||
        pv_refusals_has(&family->refusals, child) ||
        (family->strangers && pv_map_find(family->strangers, (uint64_t)child)))
        return;
    PV_AUTO_PTR(pv_error) shortage = pv_descriptors_check_room(PV_NEED_OPTIONAL);
    PV_AUTO_PTR(pv_error) error = shortage ? NULL : add(family, child, search->parent);
    if (shortage)
        pv_refusals_add_crowded_out(&family->refusals, child, shortage,
                                    &family->resolver->profile->run);
    else if (error && error->status != PV_GONE)
        pv_refusals_add_denied(&family->refusals, child, error);
}

static bool wants_children_of(const struct pv_family *family, const struct pv_subject *subject)
{
    return family->reach == PV_REACH_DESCENDANTS ||
           (family->reach == PV_REACH_PYTHONS && pv_subject_is_launcher(subject));
}

/* Nothing tells whose child an orphan was, so once there has been a Python it may be that one's. */
static bool wants_orphans(const struct pv_family *family)
{
    return family->strangers &&
           (family->reach == PV_REACH_DESCENDANTS ||
            (!family->has_had_runtime && wants_children_of(family, family->root)));
}

static void consider_process(void *context, pid_t parent, pid_t child)
{
    struct pv_family *family = context;
    struct search search = {family, pv_family_find(family, parent)};
    if (parent == getpid() && wants_orphans(family))
        search.parent = family->root;
    if (search.parent && wants_children_of(family, search.parent))
        consider_child(&search, child);
}

static void search_threads(struct pv_family *family, struct pv_subject *subject, bool all)
{
    struct search search = {family, subject};
    if (family->lacks_child_lists || !wants_children_of(family, subject))
        return;
    PV_EACH (thread, &subject->threads.list)
        if (all || (*thread)->has_run)
            pv_children_of_thread(subject->process->task_dir, (*thread)->tid, consider_child,
                                  &search);
}

static bool wants_any_children(const struct pv_family *family)
{
    PV_EACH (member, &family->members)
        if (wants_children_of(family, *member))
            return true;
    return wants_orphans(family);
}

/* For the children that no member's thread lists. */
static void search_elsewhere(struct pv_family *family, bool is_full)
{
    if (family->lacks_child_lists) {
        if (is_full && wants_any_children(family))
            pv_children_scan(consider_process, family);
    } else if (wants_orphans(family)) {
        struct search search = {family, family->root};
        PV_AUTO_FD int own_tasks = open("/proc/self/task", O_PATH | O_DIRECTORY | O_CLOEXEC);
        pv_children_of_thread(own_tasks, getpid(), consider_child, &search);
    }
}

static void drop(struct pv_family *family, struct pv_subject *subject)
{
    pv_map_remove(&family->by_pid, (uint64_t)subject->process->pid);
    if (subject == family->root)
        return;
    if (!family->unread_runtime && subject->no_runtime &&
        subject->no_runtime->status == PV_UNSUPPORTED)
        family->unread_runtime = PV_TAKE(subject->no_runtime);
    pv_subject_free(subject);
}

static void drop_ended(struct pv_family *family)
{
    size_t kept = 0;
    PV_EACH (member, &family->members) {
        if ((*member)->has_ended)
            drop(family, *member);
        else
            family->members.items[kept++] = *member;
    }
    family->members.count = kept;
}

static bool may_run_python(const struct pv_family *family, int64_t now)
{
    PV_EACH (member, &family->members)
        if ((*member)->runtime || (*member)->host.language || !family->has_had_runtime ||
            now - (*member)->image_seen_at < YOUTH)
            return true;
    return false;
}

static bool goes_on_without_root(struct pv_family *family, int64_t now)
{
    for (int i = 0; i < LAST_SEARCHES && !may_run_python(family, now); i++) {
        search_elsewhere(family, true);
        for (size_t j = 0; j < family->members.count; j++)
            search_threads(family, family->members.items[j], true);
    }
    return may_run_python(family, now);
}

void pv_family_visit(struct pv_family *family,
                     void (*visit)(void *context, struct pv_subject *subject), void *context)
{
    int64_t now = pv_clock_now();
    bool is_full = now >= family->next_full_search;
    if (is_full) {
        family->next_full_search = now + (family->lacks_child_lists ? SCAN_GAP : FULL_SEARCH_GAP);
        pv_refusals_age(&family->refusals);
    }
    search_elsewhere(family, is_full);
    for (size_t i = 0; i < family->members.count; i++) {
        struct pv_subject *subject = family->members.items[i];
        visit(context, subject);
        family->has_had_runtime |= subject->runtime || subject->host.language;
        search_threads(family, subject, is_full);
    }
    drop_ended(family);
    family->has_ended =
        family->root->has_ended && !(family->outlasts_root && goes_on_without_root(family, now));
}

void pv_family_release(struct pv_family *family)
{
    PV_EACH (member, &family->members)
        if (*member != family->root)
            pv_subject_free(*member);
    if (family->root)
        pv_subject_free(PV_TAKE(family->root));
    PV_ARRAY_RELEASE(&family->members);
    pv_map_release(&family->by_pid);
    pv_refusals_release(&family->refusals);
    pv_error_free(PV_TAKE(family->unread_runtime));
    if (family->modules)
        pv_modules_free(PV_TAKE(family->modules));
}
