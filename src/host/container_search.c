#include "host/container_search.h"

#include "base/alloc.h"
#include "host/children.h"
#include "host/container.h"

enum {
    LISTED_LIMIT = 30 /* a screenful */
};

enum match {
    MATCH_NONE,
    MATCH_ID,
    MATCH_NAME,
};

struct candidate {
    struct pv_container_id id;
    char *title; /* [NAMESPACE/POD/]NAME */
    enum match match;
};

struct member {
    pid_t pid, parent;
};

struct search {
    const char *wanted;
    struct pv_containers containers;
    PV_ARRAY(struct candidate) candidates;
    PV_ARRAY(struct member) members;
    struct pv_map candidate_of; /* by pid: 1 + the index of its candidate */
};

static void search_release(struct search *search)
{
    pv_containers_release(&search->containers);
    PV_EACH (candidate, &search->candidates)
        free(candidate->title);
    PV_ARRAY_RELEASE(&search->candidates);
    PV_ARRAY_RELEASE(&search->members);
    pv_map_release(&search->candidate_of);
}

static enum match match_of(const char *wanted, const char *id, const char *title)
{
    struct pv_cursor rest = pv_cursor_over(title, strlen(title));
    if (pv_cursor_literal_at_end(&rest, wanted) &&
        (!rest.left || pv_cursor_literal_at_end(&rest, "/")))
        return MATCH_NAME;
    return strncmp(id, wanted, strlen(wanted)) == 0 ? MATCH_ID : MATCH_NONE;
}

static size_t number_of(struct search *search, const struct pv_container *container)
{
    for (size_t i = 0; i < search->candidates.count; i++)
        if (strcmp(search->candidates.items[i].id.text, container->id.text) == 0)
            return i + 1;
    const struct pv_container_names *names = &container->names;
    char *title = *names->pod
                      ? pv_sprintf("%s/%s/%s", names->pod_namespace, names->pod, names->name)
                      : pv_strdup(names->name);
    enum match match = match_of(search->wanted, container->id.text, title);
    PV_PUSH(&search->candidates, (struct candidate){container->id, title, match});
    return search->candidates.count;
}

static void visit(void *context, pid_t parent, pid_t pid)
{
    struct search *search = context;
    PV_AUTO_PTR(pv_process) process = pv_process_open_opaque(pid, NULL);
    const struct pv_container *container = pv_containers_find(&search->containers, process);
    if (!container || pid == getpid() || !pv_process_find_reader(process))
        return;
    *pv_map_slot(&search->candidate_of, (uint64_t)pid) = number_of(search, container);
    PV_PUSH(&search->members, (struct member){pid, parent});
}

static struct pv_error *list_candidates(const struct search *search, enum match match)
{
    PV_AUTO(pv_text) list = {0};
    size_t count = 0;
    PV_EACH (candidate, &search->candidates)
        if (candidate->match == match && count++ < LISTED_LIMIT)
            pv_text_printf(&list, "%s%s (%.*s)", count > 1 ? ", " : "", candidate->title,
                           PV_CONTAINER_SHORT_ID_LENGTH, candidate->id.text);
    if (count > LISTED_LIMIT)
        pv_text_printf(&list, " and %zu more", count - LISTED_LIMIT);
    if (match != MATCH_NONE)
        return pv_error_remedy(pv_error_new(PV_FAILED, "'%s' fits several containers: %s",
                                            search->wanted, pv_text_string(&list)),
                               "give the whole name, or the id");
    return pv_error_remedy(pv_error_new(PV_ABSENT, "there is no container '%s'; running are: %s",
                                        search->wanted, count ? pv_text_string(&list) : "none"),
                           "run on the host, and with sudo, as only root can read most names");
}

static struct pv_error *choose(const struct search *search, size_t *number)
{
    enum match best = MATCH_NONE;
    PV_EACH (candidate, &search->candidates)
        best = PV_MAX(best, candidate->match);
    size_t count = 0;
    for (size_t i = 0; i < search->candidates.count; i++) {
        if (search->candidates.items[i].match == best) {
            *number = i + 1;
            count++;
        }
    }
    return best != MATCH_NONE && count == 1 ? NULL : list_candidates(search, best);
}

static bool is_at(const struct search *search, pid_t pid, size_t number)
{
    const uint64_t *found = pv_map_find(&search->candidate_of, (uint64_t)pid);
    return found && *found == number;
}

static bool is_init(pid_t pid)
{
    PV_AUTO_PTR(pv_process) process = pv_process_open_opaque(pid, NULL);
    PV_AUTO(pv_text) status = {0};
    struct pv_cursor ids;
    return pv_process_read_entry(process, "status", PV_PROCFS_STATUS_LIMIT, &status) &&
           pv_procfs_field(pv_procfs_cursor(&status), "NStgid:", &ids) &&
           pv_cursor_literal_at_end(&ids, "\t1");
}

struct pv_error *pv_container_search(const char *host_root, const char *wanted, pv_pids *roots)
{
    PV_AUTO(search) search = {.wanted = wanted};
    PV_TRY(pv_containers_open(&search.containers, host_root));
    pv_children_scan(visit, &search);
    size_t number = 0;
    PV_TRY(choose(&search, &number));
    PV_EACH (member, &search.members) {
        if (!is_at(&search, member->pid, number) || is_at(&search, member->parent, number))
            continue;
        PV_PUSH(roots, member->pid);
        if (is_init(member->pid)) {
            roots->items[roots->count - 1] = roots->items[0];
            roots->items[0] = member->pid;
        }
    }
    return roots->count ? NULL : pv_error_new(PV_GONE, "the container '%s' has ended", wanted);
}
