#include "source/memory/memory.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "source/memory/events.h"

#define STEP_GAP (10 * PV_MILLISECOND)
#define STEP_GAP_IN_GROWTH (4 * PV_MILLISECOND)
#define COUNTING_PATIENCE (5 * PV_SECOND) /* at the end, for all processes */

enum {
    FAST_GROWTH = 64 /* pages in a step */
};

struct memory {
    struct pv_source source;
    struct pv_source_options options;
    struct pv_memory_events events;
    struct pv_error *no_events; /* why not, if there is a receiver */
    bool has_started, has_had_account;
    struct pv_map accounts; /* by the target's id */
    struct pv_census census;
    int64_t step_began;
    struct pv_text text;
};

static struct pv_account *find(const struct memory *self, const struct pv_target *target)
{
    return pv_map_pointer(&self->accounts, target->id);
}

static void take_event(void *context, struct pv_bpf_target *entry, struct pv_cursor record)
{
    struct memory *self = context;
    struct pv_account *account = find(self, entry->target);
    struct pv_bpf_memory event;
    if (account && account->image == entry->image && PV_CURSOR_GET(&record, &event))
        pv_memory_events_take(&self->events, account, entry, &event);
}

static void start(struct pv_source *source, int64_t origin)
{
    struct memory *self = (struct memory *)source;
    (void)origin;
    self->has_started = true;
}

static void begin(struct pv_source *source, const struct pv_step *step)
{
    struct memory *self = (struct memory *)source;
    (void)step;
    self->step_began = pv_clock_now();
    if (self->events.receiver)
        source->deadline = self->step_began + STEP_GAP;
}

static void forget(struct pv_source *source, struct pv_target *target)
{
    struct memory *self = (struct memory *)source;
    struct pv_account *account = find(self, target);
    if (!account)
        return;
    if (self->census.subject == &account->types)
        pv_census_finish(&self->census, 0, false);
    pv_account_close(account, &self->options.sink);
    pv_account_release(account);
    pv_map_remove(&self->accounts, target->id);
    free(account);
}

static void open_parts(struct memory *self, struct pv_account *account)
{
    if (!self->events.receiver || self->no_events) {
        pv_account_do_without(account, self->no_events ? self->no_events->message
                                                       : "that takes the eBPF engine");
        return;
    }
    if (pv_target_interpreter(account->target))
        pv_account_open_ledger(account);
    /* The first perf event of a thread takes the kernel some milliseconds, and later ones do not.
     */
    if (!self->has_had_account || account->ledger.clock > 0)
        pv_account_open_watches(account, pv_memory_events_watch_fd(&self->events));
    self->has_had_account = true;
}

static void update(struct memory *self, struct pv_account *account, int64_t time)
{
    double clock = account->ledger.clock;
    if (!pv_account_update(account, self->step_began, &self->text)) {
        if (!pv_process_find_reader(account->target->process))
            pv_account_note_end(account);
        return;
    }
    struct pv_capture capture = {PV_CAPTURE_RESIDENT, account->target, time,
                                 .resident = account->last.bytes};
    self->options.sink.deliver(self->options.sink.context, &capture);
    if (account->ledger.clock - clock >= FAST_GROWTH)
        self->source.deadline = self->step_began + STEP_GAP_IN_GROWTH;
}

static void visit(struct pv_source *source, struct pv_target *target, const struct pv_step *step)
{
    struct memory *self = (struct memory *)source;
    struct pv_account *account = find(self, target);
    if (account && (target->has_ended || account->image != target->image)) {
        pv_account_note_end(account);
        forget(source, target);
        account = NULL;
    }
    if (!self->has_started || target->has_ended || !(account || pv_target_has_frames(target)) ||
        !(step->is_tick || self->events.receiver))
        return;
    if (!account) {
        account = PV_NEW(struct pv_account);
        *account = (struct pv_account){target, .image = target->image};
        pv_map_set_pointer(&self->accounts, target->id, account);
    }
    open_parts(self, account);
    /* Without eBPF, a step's time is the start of its tick. */
    update(self, account, self->events.receiver ? self->step_began : step->time);
}

static struct pv_account *next_account(const struct memory *self, size_t *position)
{
    const struct pv_map_entry *entry = pv_map_next(&self->accounts, position);
    return entry ? (struct pv_account *)(uintptr_t)entry->value : NULL;
}

static void start_count(struct memory *self, struct pv_account *account, enum pv_census_need need)
{
    pv_census_start(&self->census, &account->types, account->target->process->pid,
                    account->last.bytes, need);
}

/* Reports what is new. Of the processes that need a count, the one that has waited longest gets it.
 */
static void end_step(struct pv_source *source, const struct pv_step *step)
{
    struct memory *self = (struct memory *)source;
    (void)step;
    const struct pv_type_history *counted =
        pv_census_is_done(&self->census) ? self->census.subject : NULL;
    if (counted)
        pv_census_finish(&self->census, 0, false);
    struct pv_account *next = NULL;
    enum pv_census_need most = PV_CENSUS_NOT_DUE;
    size_t position = 0;
    for (struct pv_account *account; (account = next_account(self, &position));) {
        if (&account->types == counted || pv_account_has_news(account))
            pv_account_report(account, &self->options.sink);
        enum pv_census_need need = account->first.time && pv_target_interpreter(account->target)
                                       ? pv_type_history_need(&account->types, account->last.bytes,
                                                              account->oom.limit, self->step_began)
                                       : PV_CENSUS_NOT_DUE;
        if (need > most ||
            (next && need == most && account->types.tried_at < next->types.tried_at)) {
            next = account;
            most = need;
        }
    }
    if (next)
        start_count(self, next, most);
}

static void before_suspend(struct pv_source *source)
{
    size_t position = 0;
    for (struct pv_account *account; (account = next_account((struct memory *)source, &position));)
        pv_watches_end_all(&account->watches, &account->ledger, pv_clock_now());
}

static void finish(struct pv_source *source, int64_t end)
{
    struct memory *self = (struct memory *)source;
    size_t position = 0;
    for (struct pv_account *account; (account = next_account(self, &position));) {
        if (self->events.receiver)
            pv_bpf_receiver_drain(self->events.receiver);
        if (pv_process_has_surely_execed(account->target->process))
            pv_account_note_end(account);
        else
            update(self, account, end);
        pv_account_conclude(account);
    }
    pv_memory_events_release(&self->events);

    int64_t deadline = pv_clock_now() + COUNTING_PATIENCE;
    pv_census_finish(&self->census, deadline, false);
    position = 0;
    for (struct pv_account *account; (account = next_account(self, &position));) {
        if (!account->has_ended && account->types.first.time && pv_clock_now() < deadline) {
            start_count(self, account, PV_CENSUS_URGENT);
            pv_census_finish(&self->census, deadline, true);
        }
        pv_account_close(account, &self->options.sink);
    }
}

static void free_source(struct pv_source *source)
{
    struct memory *self = (struct memory *)source;
    pv_census_finish(&self->census, 0, false);
    size_t position = 0;
    for (struct pv_account *account; (account = next_account(self, &position));) {
        pv_account_release(account);
        free(account);
    }
    pv_map_release(&self->accounts);
    pv_memory_events_release(&self->events);
    pv_error_free(self->no_events);
    pv_text_release(&self->text);
    free(self);
}

struct pv_source *pv_memory_source_new(const struct pv_source_options *options,
                                       struct pv_bpf_receiver *receiver)
{
    static const struct pv_source_kind kind = {.start = start,
                                               .begin = begin,
                                               .visit = visit,
                                               .end = end_step,
                                               .before_suspend = before_suspend,
                                               .forget = forget,
                                               .finish = finish,
                                               .free = free_source};
    struct memory *self = PV_NEW(struct memory);
    *self = (struct memory){pv_source_of_kind(&kind), *options, .events.receiver = receiver};
    if (receiver) {
        receiver->memory = (struct pv_bpf_listener){take_event, self};
        self->source.wake_fd =
            pv_bpf_program_map_fd(receiver->process_map.program, PV_BPF_MAP_RING);
        self->no_events = pv_memory_events_start(&self->events);
    }
    return &self->source;
}
