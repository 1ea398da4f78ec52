#include "sampler/rank.h"

#include "base/alloc.h"
#include "native/environment.h"
#include "sampler/descendants.h"

/* The innermost launcher's first: srun may start mpirun, and either may start torchrun. */
static const char *const variables[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"};

enum {
    VARIABLE_COUNT = PV_COUNT(variables),
    NO_VARIABLE = VARIABLE_COUNT,
    ANCESTOR_LIMIT = 16,
    DESCENDANT_LIMIT = 256,
};

struct pv_ranked_process {
    pid_t pid, parent;
    int32_t numbers[VARIABLE_COUNT];
    struct pv_text executable;
    bool are_descendants_read;
    size_t handed_out; /* the variable that it sets for them */
};

static struct pv_ranked_process *add(struct pv_rank_finder *finder, pid_t pid)
{
    struct pv_ranked_process *entry = PV_NEW(struct pv_ranked_process);
    *entry = (struct pv_ranked_process){pid, .handed_out = NO_VARIABLE};
    for (size_t i = 0; i < VARIABLE_COUNT; i++)
        entry->numbers[i] = PV_NO_NUMBER;
    PV_PUSH(&finder->list, entry);
    pv_map_set_pointer(&finder->by_pid, (uint64_t)pid, entry);
    return entry;
}

static struct pv_ranked_process *entry_of(struct pv_rank_finder *finder, struct pv_process *process)
{
    struct pv_ranked_process *entry = pv_map_pointer(&finder->by_pid, (uint64_t)process->pid);
    if (entry)
        return entry;
    entry = add(finder, process->pid);
    pv_environment_read_numbers(process, variables, VARIABLE_COUNT, entry->numbers);
    pv_process_read_link(process, "exe", &entry->executable);
    PV_AUTO_FREE char *path = pv_sprintf("%d/stat", process->pid);
    struct pv_stat stat;
    if (pv_procfs_read_stat(process->task_dir, path, &stat))
        entry->parent = stat.parent;
    entry->are_descendants_read = process->core != NULL;
    return entry;
}

/* One that cannot be read has no variables. */
static struct pv_ranked_process *relative(struct pv_rank_finder *finder, pid_t pid)
{
    struct pv_ranked_process *entry = pv_map_pointer(&finder->by_pid, (uint64_t)pid);
    if (entry || !pid)
        return entry ?: add(finder, pid);
    PV_AUTO_PTR(pv_process) process = NULL;
    PV_AUTO_PTR(pv_error) error = pv_process_open(pid, &process);
    return error ? add(finder, pid) : entry_of(finder, process);
}

/* The first that is set, and not as in `before`, which may be NULL. */
static size_t first_variable(const struct pv_ranked_process *entry,
                             const struct pv_ranked_process *before)
{
    size_t i = 0;
    while (i < VARIABLE_COUNT && (entry->numbers[i] == PV_NO_NUMBER ||
                                  (before && before->numbers[i] == entry->numbers[i])))
        i++;
    return i;
}

static size_t variable_handed_out(struct pv_rank_finder *finder, struct pv_ranked_process *entry)
{
    if (entry->are_descendants_read)
        return entry->handed_out;
    entry->are_descendants_read = true;
    PV_AUTO_ARRAY pv_pids descendants = {0};
    pv_descendants_list((struct pv_descendant_search){.ancestor = entry->pid}, &descendants);
    descendants.count = PV_MIN(descendants.count, (size_t)DESCENDANT_LIMIT);
    PV_EACH (pid, &descendants)
        if (entry->handed_out == NO_VARIABLE)
            entry->handed_out = first_variable(relative(finder, *pid), entry);
    return entry->handed_out;
}

bool pv_rank_is_launcher(struct pv_rank_finder *finder, struct pv_process *process)
{
    return variable_handed_out(finder, entry_of(finder, process)) != NO_VARIABLE;
}

static bool are_alike(const struct pv_ranked_process *a, const struct pv_ranked_process *b)
{
    return memcmp(a->numbers, b->numbers, sizeof(a->numbers)) == 0;
}

/* The one that was set last: where the line of ancestors with the same variables begins. */
static size_t choose_variable(struct pv_rank_finder *finder, const struct pv_ranked_process *entry)
{
    const struct pv_ranked_process *ancestor = relative(finder, entry->parent);
    for (int i = 0; i < ANCESTOR_LIMIT && are_alike(ancestor, entry); i++)
        ancestor = relative(finder, ancestor->parent);
    size_t chosen = first_variable(entry, ancestor);
    return chosen == NO_VARIABLE ? first_variable(entry, NULL) : chosen;
}

struct pv_rank pv_rank_find(struct pv_rank_finder *finder, struct pv_process *process)
{
    struct pv_ranked_process *entry = entry_of(finder, process);
    if (first_variable(entry, NULL) == NO_VARIABLE || pv_rank_is_launcher(finder, process))
        return (struct pv_rank){0};
    size_t chosen = choose_variable(finder, entry);
    struct pv_rank rank = {true, .number = entry->numbers[chosen]};
    struct pv_ranked_process *ancestor = relative(finder, entry->parent);
    for (int i = 0; i < ANCESTOR_LIMIT && ancestor->numbers[chosen] == rank.number; i++) {
        /* A launcher may hand out the number that it has itself. By another variable, that number
         * is only what its helpers have inherited. */
        size_t handed_out = variable_handed_out(finder, ancestor);
        if (handed_out != NO_VARIABLE)
            return handed_out == chosen ? rank : (struct pv_rank){0};
        rank.is_inherited |=
            strcmp(pv_text_string(&ancestor->executable), pv_text_string(&entry->executable)) == 0;
        ancestor = relative(finder, ancestor->parent);
    }
    return rank;
}

void pv_rank_finder_release(struct pv_rank_finder *finder)
{
    PV_EACH (entry, &finder->list) {
        pv_text_release(&(*entry)->executable);
        free(*entry);
    }
    PV_ARRAY_RELEASE(&finder->list);
    pv_map_release(&finder->by_pid);
}
