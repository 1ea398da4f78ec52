#define NCURSES_WIDECHAR 1
#include "ui/terminal/screen.h"

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "base/alloc.h"
#include "base/log.h"
#include "ui/terminal/crash_restore.h"
#include "ui/terminal/terminal.h"
#include "ui/terminal/terminfo.h"

enum {
    ESCAPE_PATIENCE_MS = 5, /* for the rest of a key's sequence; the ticks wait meanwhile */
    LARGEST_SIDE = 2000,    /* any size can be claimed, and ncurses keeps each cell thrice */
};

struct pv_screen {
    char *kind;          /* its name in terminfo */
    char *exit_sequence; /* for pv_crash_restore_arm() */
    SCREEN *terminal;    /* NULL until it is first entered */
    bool is_entered;
    bool has_colour;
    struct pv_size size;
};

static const struct {
    attr_t attributes;
    short colour; /* or 0 for the terminal's own */
} looks[PV_STYLE_COUNT] = {
    [PV_STYLE_STRONG] = {A_BOLD, 0},          [PV_STYLE_FAINT] = {A_DIM, 0},
    [PV_STYLE_ACCENT] = {A_BOLD, COLOR_CYAN}, [PV_STYLE_WARNING] = {A_BOLD, COLOR_YELLOW},
    [PV_STYLE_BAR] = {A_REVERSE, 0},          [PV_STYLE_CHOSEN] = {A_REVERSE | A_BOLD, COLOR_CYAN},
};

static const struct {
    wint_t theirs;
    enum pv_key ours;
} special_keys[] = {
    {KEY_UP, PV_KEY_UP},
    {KEY_DOWN, PV_KEY_DOWN},
    {KEY_PPAGE, PV_KEY_PAGE_UP},
    {KEY_NPAGE, PV_KEY_PAGE_DOWN},
    {KEY_HOME, PV_KEY_HOME},
    {KEY_ENTER, PV_KEY_ENTER},
    {KEY_BACKSPACE, PV_KEY_BACKSPACE},
};

struct pv_error *pv_screen_open(struct pv_screen **screen)
{
    PV_AUTO(pv_text) exit_sequence = {0};
    const char *kind = pv_terminfo_choose(&exit_sequence);
    if (!kind)
        return pv_error_remedy(
            pv_error_new(PV_ABSENT, "terminfo describes neither this terminal nor xterm"),
            "install ncurses-base, or set TERMINFO");
    /* ssh passes on the names of locales that the host lacks. */
    if (!setlocale(LC_CTYPE, ""))
        setlocale(LC_CTYPE, "C.UTF-8");
    *screen = PV_NEW(struct pv_screen);
    (*screen)->kind = pv_strdup(kind);
    (*screen)->exit_sequence = pv_strdup(pv_text_string(&exit_sequence));
    return NULL;
}

static void do_nothing(int number)
{
    (void)number;
}

/* ncurses takes over each of these signals unless it has a handler, and would then act on it in the
 * middle of a tick, or lose a Ctrl-Z while it draws. */
static SCREEN *start_without_signals(const char *kind)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGTSTP, SIGWINCH};
    struct sigaction old[PV_COUNT(numbers)];
    for (size_t i = 0; i < PV_COUNT(numbers); i++)
        sigaction(numbers[i], &(struct sigaction){.sa_handler = do_nothing}, &old[i]);
    SCREEN *terminal = newterm(kind, stdout, isatty(STDIN_FILENO) ? stdin : stdout);
    for (size_t i = 0; i < PV_COUNT(numbers); i++)
        sigaction(numbers[i], &old[i], NULL);
    return terminal;
}

static bool start(struct pv_screen *screen)
{
    screen->terminal = start_without_signals(screen->kind);
    if (!screen->terminal)
        return false;
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    typeahead(-1);
    set_escdelay(ESCAPE_PATIENCE_MS);
    curs_set(0);
    screen->has_colour = pv_terminal_has_colour(stdout) && has_colors() && start_color() == OK &&
                         use_default_colors() == OK;
    for (int style = 0; screen->has_colour && style < PV_STYLE_COUNT; style++)
        if (looks[style].colour)
            init_pair((short)style, looks[style].colour, -1);
    return true;
}

static bool enter(struct pv_screen *screen)
{
    pv_crash_restore_arm(screen->exit_sequence);
    if (screen->terminal) {
        def_shell_mode();
        refresh();
    } else if (!start(screen)) {
        pv_crash_restore_disarm();
        return false;
    }
    pv_log_hold(isatty(STDERR_FILENO));
    screen->is_entered = true;
    screen->size = (struct pv_size){0};
    return true;
}

void pv_screen_leave(struct pv_screen *screen)
{
    if (!screen->is_entered)
        return;
    endwin();
    pv_crash_restore_disarm();
    pv_log_hold(false);
    screen->is_entered = false;
}

static bool follow_size(struct pv_screen *screen)
{
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    struct pv_size size = {
        .rows = PV_MIN(window.ws_row ?: (unsigned)LINES, LARGEST_SIDE),
        .columns = PV_MIN(window.ws_col ?: (unsigned)COLS, LARGEST_SIDE),
    };
    if (size.rows == screen->size.rows && size.columns == screen->size.columns)
        return false;
    screen->size = size;
    resize_term((int)size.rows, (int)size.columns);
    clearok(curscr, TRUE);
    return true;
}

enum pv_screen_state pv_screen_attend(struct pv_screen *screen)
{
    struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};
    poll(&output, 1, 0);
    if (output.revents & ~POLLOUT)
        return PV_SCREEN_GONE;
    /* A terminal that controls no process of ours has no background. */
    pid_t foreground = tcgetpgrp(STDOUT_FILENO);
    if (!output.revents || (foreground > 0 && foreground != getpgrp()))
        return PV_SCREEN_AWAY;
    if (!screen->is_entered && !enter(screen))
        return PV_SCREEN_GONE;
    return follow_size(screen) ? PV_SCREEN_CHANGED : PV_SCREEN_SAME;
}

struct pv_size pv_screen_size(const struct pv_screen *screen)
{
    return screen->size;
}

uint32_t pv_screen_key(struct pv_screen *screen)
{
    wint_t key;
    int kind = screen->is_entered ? get_wch(&key) : ERR;
    if (kind == ERR)
        return PV_KEY_NONE;
    if (kind == OK && key == PV_KEY_CONTROL('L'))
        clearok(curscr, TRUE);
    if (kind == OK)
        return key == '\b' ? PV_KEY_BACKSPACE : key;
    for (size_t i = 0; i < PV_COUNT(special_keys); i++)
        if (special_keys[i].theirs == key)
            return special_keys[i].ours;
    return PV_KEY_OTHER;
}

/* `*text` is valid UTF-8, whatever the locale's encoding is. */
static wchar_t take_character(const char **text)
{
    unsigned char lead = (unsigned char)*(*text)++;
    int more = (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
    wchar_t character = more ? lead & (0x3f >> more) : lead;
    while (more--)
        character = character << 6 | (*(*text)++ & 0x3f);
    return character;
}

/* Returns the columns that are left. Once something has not fitted, none is. */
static int put_character(wchar_t character, int room)
{
    wchar_t shown[16] = {character};
    int width = wcwidth(character);
    if (width < 0)
        width = swprintf(shown, PV_COUNT(shown), character > 0xffff ? L"\\U%08x" : L"\\u%04x",
                         (unsigned)character);
    if (width > room)
        return 0;
    addwstr(shown);
    return room - width;
}

static void set_style(const struct pv_screen *screen, enum pv_style style)
{
    bool is_coloured = screen->has_colour && looks[style].colour;
    attr_set(looks[style].attributes, (short)(is_coloured ? style : 0), NULL);
}

void pv_screen_draw(struct pv_screen *screen, const struct pv_page *page)
{
    const char *text = pv_text_string(&page->text);
    const char *next = text;
    erase();
    for (int row = 0; row < LINES && *next; row++) {
        move(row, 0);
        int room = COLS;
        for (wchar_t character = 0; character != '\n' && *next;) {
            enum pv_style style = page->styles.items[next - text];
            character = take_character(&next);
            set_style(screen, style);
            if (character != '\n' && room > 0)
                room = put_character(character, room);
        }
        while (room > 0)
            room = put_character(' ', room);
    }
    refresh();
}

void pv_screen_free(struct pv_screen *screen)
{
    if (!screen)
        return;
    pv_screen_leave(screen);
    if (screen->terminal)
        delscreen(screen->terminal);
    free(screen->kind);
    free(screen->exit_sequence);
    free(screen);
}
