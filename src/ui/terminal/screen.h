/* The full-screen terminal of `top`, through ncurses. No call waits for a key. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "ui/terminal/page.h"

/* Keys that are no characters. Any other is its code point. */
enum pv_key {
    PV_KEY_NONE = 0,
    PV_KEY_ENTER = '\n',
    PV_KEY_ESCAPE = 0x1b,
    PV_KEY_BACKSPACE = 0x7f,
    PV_KEY_UP = 0x110000,
    PV_KEY_DOWN,
    PV_KEY_PAGE_UP,
    PV_KEY_PAGE_DOWN,
    PV_KEY_HOME,
    PV_KEY_OTHER,
};

#define PV_KEY_CONTROL(letter) ((letter)&0x1f)

struct pv_size {
    unsigned rows, columns;
};

enum pv_screen_state {
    PV_SCREEN_SAME,
    PV_SCREEN_CHANGED, /* it is new, or has another size, and is to be drawn */
    PV_SCREEN_AWAY,    /* pitviper is in the background, or the terminal takes no output now */
    PV_SCREEN_GONE,
};

struct pv_screen;

/* Leaves the terminal as it is. Fails if no description of it, or of a stand-in, is installed. */
PV_MUST_CHECK struct pv_error *pv_screen_open(struct pv_screen **screen);

/* Takes the terminal over if it can, and holds back the log meanwhile. Keys may be read and pages
 * drawn only while this gives SAME or CHANGED. */
enum pv_screen_state pv_screen_attend(struct pv_screen *screen);

/* Gives the terminal back as it was found, until it is next attended. */
void pv_screen_leave(struct pv_screen *screen);

struct pv_size pv_screen_size(const struct pv_screen *screen);
uint32_t pv_screen_key(struct pv_screen *screen);

/* What does not fit is cut. A character that the locale lacks is spelled out. */
void pv_screen_draw(struct pv_screen *screen, const struct pv_page *page);

/* Leaves it first. Accepts NULL. */
void pv_screen_free(struct pv_screen *screen);
