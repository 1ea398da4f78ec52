/* The processes that a survey has met, each as the program that it then ran.
 *
 * A member costs no work while its process sleeps. It is replaced after an exec, and forgotten when
 * the kernel says that it has ended. */
#pragma once

#include "host/selection.h"
#include "sampler/error_log.h"
#include "sampler/exited.h"
#include "source/capture.h"

struct pv_census_options {
    const struct pv_selection *selection;
    bool skips_runtimes; /* Python is a native program */
    bool only_runtimes;  /* the others are left out */
};

enum pv_membership {
    PV_MEMBER_READABLE,
    PV_MEMBER_UNREADABLE,
    PV_MEMBER_KERNEL_THREAD,
    PV_MEMBER_UNWANTED,
};

struct pv_member {
    struct pv_target *target; /* only a readable one has a space */
    enum pv_membership membership;
    int64_t met_at, seen_at, reviewed_at;
    int exit_fd; /* a pidfd, or -1 */
    bool was_complained_of;
    /* Of the searches for its runtime. */
    int64_t searched_at, search_cost;
    uint64_t searched_changes;
    unsigned search_count;
};

typedef void pv_census_listener(void *context, struct pv_member *member);

struct pv_census {
    struct pv_census_options options;
    struct pv_modules *modules;
    struct pv_jit_ledger ledger;
    struct pv_map by_pid;
    size_t limit;            /* past it, the member that has been quiet longest is forgotten */
    int exits;               /* an epoll of the pidfds */
    size_t unheralded_count; /* members without one */
    PV_ARRAY(pid_t) ended;
    struct pv_map missed_at; /* by pid: when it was found gone, in this collection */
    struct pv_exited gone;
    struct pv_error_log complaints;
    pv_census_listener *on_leaving; /* is called before a member is freed */
    void *context;
};

void pv_census_init(struct pv_census *census, const struct pv_census_options *options,
                    pv_census_listener *on_leaving, void *context);
void pv_census_release(struct pv_census *census);

static inline struct pv_member *pv_census_find(const struct pv_census *census, pid_t pid)
{
    return pv_map_pointer(&census->by_pid, (uint64_t)pid);
}

/* The member for a process that ran at `sampled_at`, made or replaced as needed. If the process has
 * ended or is in mid-exec, it is the member that there was, or NULL. Without `is_doubted` the
 * caller vouches that a member is still of the same process and program. Any other member may be
 * forgotten meanwhile. */
struct pv_member *pv_census_meet(struct pv_census *census, pid_t pid, bool is_doubted,
                                 int64_t sampled_at, int64_t now);

/* Looks for a member's runtime if that is due. To be called for each of its samples. */
void pv_census_search(struct pv_census *census, struct pv_member *member, int64_t now);

/* What marks a member's sample that has no frames of a runtime. */
enum pv_loss pv_census_loss(const struct pv_member *member);

/* Notes which processes have ended. Once their samples are in, the second forgets them. */
void pv_census_note_ended(struct pv_census *census);
void pv_census_forget_ended(struct pv_census *census);

/* As pv_target_drop_notes(), for all its targets. */
void pv_census_drop_notes(struct pv_census *census);

/* As pv_map_next(). */
struct pv_member *pv_census_next(const struct pv_census *census, size_t *position);
