#include <fcntl.h>
#include <sys/wait.h>

#include "base/text.h"
#include "profile/example.h"
#include "ui/progress.h"
#include "ui/terminal/terminal.h"
#include "unit.h"

static void record_for_one_second(void)
{
    struct pv_progress progress;
    pv_progress_begin(&progress, 2 * PV_SECOND);
    for (struct pv_run run = {0}; run.duration <= PV_SECOND; run.duration += EXAMPLE_PERIOD) {
        pv_progress_update(&progress, &run);
        run.samples++;
    }
    pv_progress_release(&progress);
    pv_progress_release(&progress);
}

static void tell_colour(void)
{
    fputs(pv_terminal_has_colour(stderr) ? "colour" : "plain", stderr);
}

/* Runs `act` in a new session with a new terminal as standard error, and checks what is shown.
 * With O_NOCTTY in `flags`, that terminal is not the session's own. */
static void assert_shown(void (*act)(void), int flags, const char *expected)
{
    PV_AUTO_FD int screen = posix_openpt(O_RDWR | O_NOCTTY);
    ck_assert_int_eq(unlockpt(screen), 0);
    pid_t child = fork();
    if (child == 0) {
        setsid();
        dup2(open(ptsname(screen), O_RDWR | flags), STDERR_FILENO);
        act();
        _exit(0);
    }
    PV_AUTO(pv_text) shown = {0};
    char bytes[256];
    for (ssize_t size; (size = read(screen, bytes, sizeof(bytes))) > 0;)
        pv_text_add_bytes(&shown, bytes, (size_t)size);
    waitpid(child, NULL, 0);
    ck_assert_str_eq(pv_text_string(&shown), expected);
}

UNIT_TEST(test_line_is_drawn_four_times_a_second_and_erased_once)
{
    setenv("TERM", "xterm", true);
    assert_shown(record_for_one_second, 0,
                 "\rRecording [--------------------] 0:00 of 0:02, 0 samples (Ctrl-C stops)\x1b[K"
                 "\rRecording [##------------------] 0:00 of 0:02, 25 samples (Ctrl-C stops)\x1b[K"
                 "\rRecording [#####---------------] 0:00 of 0:02, 50 samples (Ctrl-C stops)\x1b[K"
                 "\rRecording [#######-------------] 0:00 of 0:02, 75 samples (Ctrl-C stops)\x1b[K"
                 "\rRecording [##########----------] 0:01 of 0:02, 100 samples (Ctrl-C stops)\x1b[K"
                 "\r\x1b[K");
}

UNIT_TEST(test_nothing_is_drawn_outside_the_foreground_or_on_a_dumb_terminal)
{
    setenv("TERM", "xterm", true);
    assert_shown(record_for_one_second, O_NOCTTY, "");
    setenv("TERM", "dumb", true);
    assert_shown(record_for_one_second, 0, "");
}

UNIT_TEST(test_colour_needs_a_terminal_and_no_refusal)
{
    setenv("TERM", "xterm", true);
    setenv("NO_COLOR", "", true);
    assert_shown(tell_colour, 0, "colour");
    FILE *file = tmpfile();
    ck_assert(!pv_terminal_has_colour(file));
    fclose(file);
    setenv("NO_COLOR", "1", true);
    assert_shown(tell_colour, 0, "plain");
}
