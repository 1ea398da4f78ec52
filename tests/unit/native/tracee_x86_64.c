#include <check.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "target/memory.h"
#include "tracee.h"

#define TRAP_OPCODE 0xcd

static bool read_page(void *process, pv_address page, void *out)
{
    return pv_memory_read(process, page, out, PV_PAGE_SIZE);
}

static void read_registers(struct tracee *tracee)
{
    struct user_regs_struct r;
    ck_assert_int_eq(ptrace(PTRACE_GETREGS, tracee->stopped, NULL, &r), 0);
    tracee->registers = (struct pv_registers){
        .values = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11,
                   r.r12, r.r13, r.r14, r.r15, r.rip},
        .known = (1U << PV_REGISTER_COUNT) - 1,
    };
}

void tracee_start(struct tracee *tracee, const char *const *arguments)
{
    tracee->pid = tracee->stopped = fork();
    if (tracee->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execv(arguments[0], (char *const *)arguments);
        _exit(1);
    }
    int status;
    ck_assert(waitpid(tracee->pid, &status, 0) == tracee->pid && WIFSTOPPED(status));
    ptrace(PTRACE_SETOPTIONS, tracee->pid, NULL, PTRACE_O_TRACECLONE);
    observer_begin(&tracee->observer, tracee->pid);
    tracee->stack =
        (struct pv_stack_copy){.read_page = read_page, .context = tracee->observer.process};
    tracee_run_to_trap(tracee);
}

void tracee_run_to_trap(struct tracee *tracee)
{
    int status = 0;
    do {
        long signal = WSTOPSIG(status) == SIGUSR1 ? SIGUSR1 : 0;
        ptrace(PTRACE_CONT, tracee->stopped, NULL, signal);
        tracee->stopped = waitpid(-1, &status, __WALL);
        ck_assert(WIFSTOPPED(status));
    } while (status >> 8 != SIGTRAP);
    read_registers(tracee);
}

bool tracee_step(struct tracee *tracee)
{
    uint8_t opcode;
    ck_assert(
        PV_MEMORY_GET(tracee->observer.process, tracee->registers.values[PV_REGISTER_PC], &opcode));
    int status;
    ptrace(PTRACE_SINGLESTEP, tracee->stopped, NULL, NULL);
    ck_assert(waitpid(tracee->stopped, &status, __WALL) > 0 && status >> 8 == SIGTRAP);
    read_registers(tracee);
    return opcode != TRAP_OPCODE;
}

const char *tracee_unwind(struct tracee *tracee)
{
    pv_space_expire(tracee->observer.space);
    pv_unwind(tracee->observer.space, &tracee->registers, &tracee->stack, &tracee->unwound);
    pv_text_cut(&tracee->text, 0);
    PV_EACH (frame, &tracee->unwound.frames) {
        const struct pv_name *name = NULL;
        if (frame->module)
            name = observer_name(&tracee->observer, frame->module, frame->address, PV_NAME_SYMBOL);
        pv_text_printf(&tracee->text, "%s ", name && name->count ? name->functions[0].name : "?");
    }
    return pv_text_string(&tracee->text);
}

void assert_whole_stack(struct tracee *tracee, const char *frames)
{
    const char *found = tracee_unwind(tracee);
    ck_assert_msg(tracee->unwound.end == PV_UNWIND_ROOT &&
                      strncmp(found, frames, strlen(frames)) == 0,
                  "expected '%.200s', found '%.500s', which ends with status %d", frames, found,
                  tracee->unwound.end);
}

void tracee_kill(struct tracee *tracee)
{
    if (tracee->pid <= 0)
        return;
    kill(tracee->pid, SIGKILL);
    int status;
    for (pid_t ended = 0; ended != tracee->pid && ended >= 0;) {
        ended = waitpid(-1, &status, __WALL);
        ended = ended > 0 && WIFSTOPPED(status) ? 0 : ended;
    }
    tracee->pid = 0;
}

void tracee_release(struct tracee *tracee)
{
    tracee_kill(tracee);
    observer_release(&tracee->observer);
    pv_unwound_release(&tracee->unwound);
    pv_text_release(&tracee->text);
}
