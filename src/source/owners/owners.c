#include "source/owners/owners.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "source/owners/deadlocks.h"
#include "source/owners/full_pipes.h"
#include "source/owners/inspection.h"
#include "source/owners/process_owner.h"
#include "source/owners/thread_owner.h"
#include "source/owners/waiter.h"

#define SETTLING_PATIENCE (50 * PV_MILLISECOND)
/* One line may wait for things of different kinds, so what it has shown is soon forgotten. */
#define SITES_LIFETIME PV_SECOND

enum {
    /* Readings in one tick, of a thread, an object or a descriptor. Each takes some 10 µs. */
    TICK_BUDGET = 128
};

struct owner_source {
    struct pv_source source;
    struct pv_capture_sink sink;
    struct pv_pass pass;
    struct pv_map unowned_sites; /* where threads have waited for something without an owner */
    int64_t sites_since;
};

void pv_owners_note_capture(struct pv_capture *capture)
{
    struct pv_tracked_thread *tracked = capture->tracked;
    struct pv_wait_hint *hint = &tracked->wait_hint;
    if (capture->stack) {
        const struct pv_syscall_state *call = capture->is_blocked ? capture->syscall : NULL;
        *hint = (struct pv_wait_hint){.gil = capture->awaited_gil, .pc = call ? call->pc : 0};
        hint->may_be_owned = pv_loss_keeps_frames(capture->loss) &&
                             (hint->gil || (call && pv_request_of(call).kind != PV_REQUEST_OTHER));
        hint->site = pv_waiter_site(capture->stack);
        if (tracked->waits)
            tracked->waits->wait.class = PV_WAIT_UNREAD;
    }
    capture->awaits_owner = hint->is_due = hint->may_be_owned;
}

static struct pv_wait_hint *hint_of(const struct pv_thread *thread)
{
    return &((struct pv_tracked_thread *)thread->attachment)->wait_hint;
}

static bool has_sleeping_gil_holder(const struct pv_target *target)
{
    PV_EACH (thread, &target->threads.list) {
        const struct pv_tracked_thread *tracked = (*thread)->attachment;
        if (tracked && tracked->was_attached && (*thread)->activity == PV_ACTIVITY_ASLEEP)
            return true;
    }
    return false;
}

static uint64_t site_of(const struct pv_wait_hint *hint)
{
    return pv_hash_pair(hint->site, hint->pc);
}

/* It is not looked at again while it sleeps, nor are others that sleep in the same place. */
static void dismiss(struct owner_source *self, const struct pv_waiter *waiter)
{
    hint_of(waiter->thread)->may_be_owned = false;
    pv_map_slot(&self->unowned_sites, site_of(hint_of(waiter->thread)));
}

/* Half of the budget is kept for the owners. */
static void read_for_tick(struct owner_source *self, const struct pv_waiter *waiter)
{
    if (pv_map_find(&self->unowned_sites, site_of(hint_of(waiter->thread)))) {
        dismiss(self, waiter);
        return;
    }
    if (self->pass.budget <= TICK_BUDGET / 2 || !pv_pass_spend(&self->pass, 1))
        return;
    enum pv_waiter_reading reading = pv_waiter_read(&self->pass, waiter, false);
    if (reading == PV_WAITER_NOTHING ||
        (reading == PV_WAITER_FOUND && !pv_wait_may_have_owner(&waiter->state->wait)))
        dismiss(self, waiter);
}

/* Behind a sleeping holder of the GIL, a dump also asks those that it has caught awake. */
static void add_waiters(struct owner_source *self, struct pv_target *target)
{
    struct pv_pass *pass = &self->pass;
    bool asks_all = self->pass.is_dump && has_sleeping_gil_holder(target);
    PV_EACH (thread, &target->threads.list) {
        struct pv_wait_hint *hint = (*thread)->attachment ? hint_of(*thread) : NULL;
        if (!hint || !(hint->is_due || (asks_all && pv_thread_is_runnable(*thread))))
            continue;
        hint->is_due = false;
        struct pv_waiter waiter = {target, *thread, .state = pv_pass_state(target, *thread)};
        PV_PUSH(&pass->waiters, waiter);
        if (waiter.state->wait.class != PV_WAIT_UNREAD || pv_waiter_recall_gil(pass, &waiter))
            continue;
        if (pass->is_dump)
            pv_waiter_read(pass, &waiter, true);
        else
            read_for_tick(self, &waiter);
    }
}

static void find_owner(struct owner_source *self, struct pv_waiter *waiter)
{
    struct pv_pass *pass = &self->pass;
    const struct pv_thread_wait *wait = &waiter->state->wait;
    if (wait->class == PV_WAIT_UNREAD)
        return;
    if (wait->key)
        waiter->owner = pv_thread_owner_find(pass, waiter);
    else if (wait->class != PV_WAIT_IN_RUNTIME)
        waiter->owner = pv_process_owner_find(pass, waiter);
    /* There is nothing to link to, and that is not likely to change. */
    if (wait->class == PV_WAIT_FOR_PIPE && waiter->owner.pid == waiter->target->process->pid)
        dismiss(self, waiter);
}

static void add_owner(struct pv_pass *pass, const struct pv_wait_owner *owner,
                      struct pv_capture *capture, struct pv_awaited *awaited)
{
    *capture = pv_capture_begin(owner->target, owner->thread, pass->time);
    awaited->owner = capture;
    awaited->taken_at = owner->taken_at.code ? &owner->taken_at : NULL;
    const struct pv_inspection *inspection = pv_inspection_get(pass, owner->target, owner->thread);
    if (!inspection || !inspection->is_read ||
        (owner->serial && owner->serial != inspection->serial) ||
        (inspection->stack.frames.count && inspection->stack.thread != capture->tracked->current))
        return;
    capture->stack = &inspection->stack;
    awaited->owner_serial = inspection->serial;
}

static void send(struct owner_source *self, const struct pv_waiter *waiter)
{
    const struct pv_thread_wait *wait = &waiter->state->wait;
    struct pv_capture owner,
        capture = pv_capture_begin(waiter->target, waiter->thread, self->pass.time);
    struct pv_awaited awaited = {
        .what = wait->class == PV_WAIT_UNREAD ? NULL : wait->what,
        .object = pv_text_string(&waiter->state->object),
        .has_timeout = wait->request.has_timeout,
        .is_deadlocked = waiter->is_deadlocked,
        .owner_pid = waiter->owner.pid,
        .owner_has_ended = waiter->owner.has_ended,
    };
    if (waiter->owner.thread)
        add_owner(&self->pass, &waiter->owner, &owner, &awaited);
    else if (waiter->owner.pid && hint_of(waiter->thread)->may_be_owned)
        awaited.owner_name = pv_process_owner_name(waiter);
    capture.kind = PV_CAPTURE_AWAITED;
    capture.awaited = &awaited;
    self->sink.deliver(self->sink.context, &capture);
}

static void begin_pass(struct pv_pass *pass, int64_t time, bool is_thorough)
{
    pass->number++;
    pass->time = time;
    pass->is_thorough = is_thorough;
    pass->patience_end = is_thorough ? pv_clock_now() + SETTLING_PATIENCE : 0;
    pass->wants_holdings = false;
    pass->budget = TICK_BUDGET;
    pass->waiters.count = pass->claims.count = pass->owners.count = 0;
    pv_map_clear(&pass->claim_indexes);
    pv_map_clear(&pass->listed);
    pv_map_clear(&pass->owner_indexes);
}

/* All waits are read before any owner is sought, which the search for deadlocks relies on. */
static void run_pass(struct owner_source *self, int64_t time, bool is_thorough)
{
    struct pv_pass *pass = &self->pass;
    begin_pass(pass, time, is_thorough);
    if (time - self->sites_since > SITES_LIFETIME) {
        pv_map_clear(&self->unowned_sites);
        self->sites_since = time;
    }
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(pass->targets, &position));)
        add_waiters(self, (struct pv_target *)(uintptr_t)entry->value);
    PV_EACH (waiter, &pass->waiters)
        pass->wants_holdings |= pv_wait_is_for_holding(&waiter->state->wait);
    PV_EACH (waiter, &pass->waiters)
        find_owner(self, waiter);
    if (self->pass.is_dump) {
        pv_full_pipes_find_readers(pass);
        pv_deadlocks_find(pass);
    }
    PV_EACH (waiter, &pass->waiters)
        send(self, waiter);
}

static void end(struct pv_source *source, const struct pv_step *step)
{
    struct owner_source *self = (struct owner_source *)source;
    if (step->is_tick)
        run_pass(self, step->time, self->pass.is_dump);
}

static void finish(struct pv_source *source, int64_t time)
{
    struct owner_source *self = (struct owner_source *)source;
    if (!self->pass.is_dump)
        run_pass(self, time, true);
}

static void free_source(struct pv_source *source)
{
    struct owner_source *self = (struct owner_source *)source;
    pv_pass_release(&self->pass);
    pv_map_release(&self->unowned_sites);
    free(self);
}

struct pv_source *pv_owner_source_new(const struct pv_source_options *options, bool is_self_timed)
{
    static const struct pv_source_kind kinds[] = {
        [false] = {.end = end, .finish = finish, .free = free_source},
        [true] = {.finish = finish, .free = free_source},
    };
    struct owner_source *self = PV_NEW(struct owner_source);
    *self =
        (struct owner_source){pv_source_of_kind(&kinds[is_self_timed]), options->sink,
                              .pass = {.targets = options->targets, .is_dump = options->is_dump}};
    return &self->source;
}
