#include "recorder/pypy/engine.h"

#include "base/alloc.h"
#include "base/log.h"
#include "recorder/pypy/answers.h"
#include "resolve/identities.h"
#include "runtime/pypy/bootstrap.h"

/* For the answers to the last tick. */
#define FINAL_PATIENCE (200 * PV_MILLISECOND)

struct engine {
    struct pv_engine engine;
    struct pv_engine *wrapped;
    struct pv_resolver *resolver;
    int output;
    uint8_t exec_mark[PV_EXEC_MARK_SIZE]; /* which forks share */
    pv_string_id title;
    PV_ARRAY(struct pv_answers *) members;
    struct pv_map by_pid;
};

static struct pv_answers *member_for(struct engine *self, struct pv_target *target)
{
    struct pv_answers *member = pv_map_pointer(&self->by_pid, (uint64_t)target->process->pid);
    if (member)
        return member;
    member = PV_NEW(struct pv_answers);
    member->requests = (struct pv_signal_requests){
        .target = target,
        .sink = pv_resolver_sink(self->resolver),
        .signal = PV_PYPY_SIGNAL,
    };
    PV_PUSH(&self->members, member);
    pv_map_set_pointer(&self->by_pid, (uint64_t)target->process->pid, member);
    return member;
}

/* The kernel has the command with the bootstrap in it. */
static void describe(const struct engine *self, struct pv_target *target)
{
    struct pv_profile *profile = self->resolver->profile;
    pv_process_id id = pv_identities_process(profile, target);
    profile->processes.items[id].command = profile->run.command;
    profile->processes.items[id].runtime = self->title;
}

static void collect(struct pv_answers *member)
{
    if (pv_pypy_instance_of(member->requests.target->runtime))
        pv_answers_collect(member);
}

static void dismiss(struct engine *self, struct pv_target *target)
{
    for (size_t i = 0; i < self->members.count; i++) {
        struct pv_answers *member = self->members.items[i];
        if (member->requests.target != target)
            continue;
        collect(member);
        pv_answers_end(member, PV_LOSS_THREAD_EXITED);
        free(member);
        pv_map_remove(&self->by_pid, (uint64_t)target->process->pid);
        PV_SWAP_REMOVE(&self->members, &self->members.items[i]);
    }
}

static void link_to_parent(const struct engine *self, struct pv_pypy_instance *instance)
{
    PV_EACH (member, &self->members) {
        struct pv_pypy_instance *other = pv_pypy_instance_of((*member)->requests.target->runtime);
        if (other && other->outlet.inode == instance->parent_inode)
            pv_pypy_codes_inherit(instance->codes, other->codes);
    }
    instance->parent_inode = 0;
}

/* NULL until the process has started its sampler, which one that C code forked never does. */
static struct pv_pypy_instance *listen_to(struct engine *self, struct pv_answers *member)
{
    struct pv_target *target = member->requests.target;
    if (!target->runtime) {
        pv_threads_update(&target->threads);
        target->runtime =
            (struct pv_runtime *)pv_pypy_instance_open(&target->threads, self->output);
    }
    collect(member);
    struct pv_pypy_instance *instance = pv_pypy_instance_of(target->runtime);
    if (instance && instance->parent_inode)
        link_to_parent(self, instance);
    return instance && instance->announced.count ? instance : NULL;
}

/* A thread that PyPy did not start gets no signal, as its code may not expect any. */
static void visit(const struct engine *self, struct pv_answers *member,
                  const struct pv_pypy_instance *instance, struct pv_thread *thread, int64_t time)
{
    enum pv_activity activity = pv_thread_poll(&member->requests.target->threads, thread);
    if (activity == PV_ACTIVITY_ENDED ||
        (activity == PV_ACTIVITY_ASLEEP && self->resolver->profile->run.mode != PV_MODE_WALL))
        return;
    if (!instance)
        describe(self, member->requests.target);
    if (instance && pv_pypy_instance_thread_id(instance, thread))
        pv_signal_requests_ask(&member->requests, thread, time);
    else
        pv_signal_requests_pass_over(&member->requests, thread, time,
                                     instance ? PV_LOSS_NONE : PV_LOSS_RUNTIME_UNREAD);
}

static void tick(struct pv_engine *engine, struct pv_target *target, int64_t time)
{
    struct engine *self = (struct engine *)engine;
    if (memcmp(target->process->exec_mark, self->exec_mark, sizeof(self->exec_mark)) != 0 ||
        pv_process_has_execed(target->process)) {
        dismiss(self, target);
        self->wrapped->kind->tick(self->wrapped, target, time);
        return;
    }
    struct pv_answers *member = member_for(self, target);
    const struct pv_pypy_instance *instance = listen_to(self, member);
    if (instance)
        describe(self, target);
    /* Known threads go first: their polls show whether any has made way for a new one. */
    struct pv_threads *threads = &target->threads;
    PV_EACH (thread, &threads->list)
        visit(self, member, instance, *thread, time);
    pv_signal_requests_sweep(&member->requests);
    for (size_t i = pv_threads_update(threads); i < threads->list.count; i++)
        visit(self, member, instance, threads->list.items[i], time);
    pv_target_review(target);
    if (target->has_ended)
        dismiss(self, target);
}

static struct pv_engine *wrapped_by(const struct pv_engine *engine)
{
    return ((const struct engine *)engine)->wrapped;
}

static void begin_tick(struct pv_engine *engine, int64_t due)
{
    struct pv_engine *wrapped = wrapped_by(engine);
    if (wrapped->kind->begin_tick)
        wrapped->kind->begin_tick(wrapped, due);
}

static bool needs_attention(const struct pv_engine *engine)
{
    return wrapped_by(engine)->kind->needs_attention(wrapped_by(engine));
}

static void attend(struct pv_engine *engine)
{
    wrapped_by(engine)->kind->attend(wrapped_by(engine));
}

static void step_back(struct pv_engine *engine)
{
    wrapped_by(engine)->kind->step_back(wrapped_by(engine));
}

static void dismiss_all(struct engine *self)
{
    PV_EACH (member, &self->members) {
        pv_answers_end(*member, PV_LOSS_UNREADABLE);
        free(*member);
    }
    PV_ARRAY_RELEASE(&self->members);
    pv_map_release(&self->by_pid);
}

static void finish(struct pv_engine *engine, int64_t end)
{
    struct engine *self = (struct engine *)engine;
    self->wrapped->kind->finish(self->wrapped, end);
    int64_t deadline = pv_clock_now() + FINAL_PATIENCE;
    PV_EACH (member, &self->members)
        for (collect(*member);
             pv_signal_requests_is_waiting(&(*member)->requests) && pv_clock_now() < deadline;
             collect(*member))
            usleep(PV_MILLISECOND / PV_MICROSECOND);
    dismiss_all(self);
}

static void stop(struct pv_engine *engine)
{
    struct engine *self = (struct engine *)engine;
    dismiss_all(self);
    self->wrapped->kind->stop(self->wrapped);
    free(self);
}

static const struct pv_engine_kind kind = {
    .name = "vmprof",
    .begin_tick = begin_tick,
    .tick = tick,
    .needs_attention = needs_attention,
    .attend = attend,
    .step_back = step_back,
    .finish = finish,
    .stop = stop,
};

struct pv_error *pv_pypy_engine_install(struct pv_sampler *sampler, int output)
{
    struct pv_target *root = sampler->tree.root;
    struct pv_profile *profile = sampler->resolver.profile;
    struct engine *self = PV_NEW(struct engine);
    *self = (struct engine){{.kind = &kind}, sampler->engine, &sampler->resolver, .output = output};
    memcpy(self->exec_mark, root->process->exec_mark, sizeof(self->exec_mark));
    sampler->engine = &self->engine;
    profile->run.engine = pv_profile_add_string(profile, kind.name);

    if (!listen_to(self, member_for(self, root)))
        return pv_error_remedy(pv_error_new(PV_UNSUPPORTED,
                                            "cannot read what PyPy's _vmprof writes in process %d",
                                            root->process->pid),
                               "use --engine remote for native frames");
    self->title = pv_profile_add_string(profile, root->runtime->title);
    pv_log_detail("process %d is %s, and samples itself with _vmprof", root->process->pid,
                  root->runtime->title);
    sampler->has_target = true;
    return NULL;
}
