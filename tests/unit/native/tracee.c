#include <check.h>
#include <elf.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "target/memory/memory.h"
#include "target/ptrace/stopped.h"
#include "tracee.h"

/* See targets/native/trap.h. */
#if defined(__aarch64__)
#define TRAP_SIGNAL SIGILL
#define TRAP_START "\x1f\x10\x38\xd5"

static void pass_trap(pid_t tid)
{
    struct user_regs_struct r;
    struct iovec place = {&r, sizeof(r)};
    ck_assert_int_eq(ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &place), 0);
    r.pc += 4;
    ck_assert_int_eq(ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &place), 0);
}

/* A store-exclusive always fails after a step, so its loop would never end. It is left out, and its
 * status says that it worked. musl has one where it remembers the vDSO's function. */
static bool pass_exclusive_store(pid_t tid, uint32_t opcode)
{
    if ((opcode & 0x3fe07c00) != 0x08007c00)
        return false;
    struct user_regs_struct r;
    struct iovec place = {&r, sizeof(r)};
    ck_assert_int_eq(ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &place), 0);
    r.regs[opcode >> 16 & 31] = 0;
    r.pc += 4;
    ck_assert_int_eq(ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &place), 0);
    return true;
}
#else
#define TRAP_SIGNAL SIGTRAP
#define TRAP_START "\xcd"

static void pass_trap(pid_t tid)
{
    (void)tid;
}

static bool pass_exclusive_store(pid_t tid, uint32_t opcode)
{
    (void)tid, (void)opcode;
    return false;
}
#endif

static bool read_page(void *process, pv_address page, void *out)
{
    return pv_memory_read(process, page, out, PV_PAGE_SIZE);
}

static void read_registers(struct tracee *tracee)
{
    pv_address descriptor;
    ck_assert(pv_stopped_read_registers(tracee->stopped, &tracee->registers, &descriptor));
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
    } while (status >> 8 != TRAP_SIGNAL);
    pass_trap(tracee->stopped);
    read_registers(tracee);
}

bool tracee_step(struct tracee *tracee)
{
    uint32_t opcode;
    ck_assert(
        PV_MEMORY_GET(tracee->observer.process, tracee->registers.values[PV_REGISTER_PC], &opcode));
    if (!pass_exclusive_store(tracee->stopped, opcode)) {
        int status;
        ptrace(PTRACE_SINGLESTEP, tracee->stopped, NULL, NULL);
        ck_assert(waitpid(tracee->stopped, &status, __WALL) > 0);
        ck_assert(status >> 8 == SIGTRAP || status >> 8 == TRAP_SIGNAL);
    }
    read_registers(tracee);
    return memcmp(&opcode, TRAP_START, sizeof(TRAP_START) - 1) != 0;
}

const char *tracee_unwind(struct tracee *tracee)
{
    pv_address_space_expire(tracee->observer.space);
    pv_unwind(tracee->observer.space, &tracee->registers, &tracee->stack, &tracee->unwound);
    pv_text_cut(&tracee->text, 0);
    PV_EACH (frame, &tracee->unwound.frames) {
        const struct pv_symbolized *name = NULL;
        if (frame->module)
            name = observer_name(&tracee->observer, frame->module, frame->address,
                                 PV_SYMBOLIZE_FUNCTION);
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
