#include "ui/top/view.h"

enum {
    LONGEST_FILTER = 200
};

static const struct {
    const char *keys, *meaning;
} help[] = {
    {"1, 2", "sort by %Own or %Total: time now in a function itself, or with its callees"},
    {"3, 4", "sort by OwnTime or TotalTime: the same, summed since the start"},
    {"l", "by line, or by function"},
    {"m", "the hottest lines of your code, each with the libraries that it calls"},
    {"b", "by request, or by the label that --by-label names"},
    {"t", "list the threads; Enter then shows one thread's functions"},
    {"c", "percentages of the whole run, or of the latest moment"},
    {"/, f", "show only the rows that contain a text"},
    {"p, Space", "pause the display; sampling goes on"},
    {"r", "reset the counts"},
    {"s", "save the samples since the start or the reset, to a new file"},
    {"Up, Down", "scroll; also PageUp, PageDown and Home"},
    {"Esc", "drop the filter, or go back to all threads"},
    {"?, h; x", "open this help; close it"},
    {"q, Ctrl-C", "quit"},
};

void pv_top_add_help(struct pv_page *page, unsigned rows)
{
    for (size_t i = 0; i < PV_MIN(PV_COUNT(help), rows); i++) {
        pv_page_printf(page, PV_STYLE_ACCENT, " %-10s ", help[i].keys);
        pv_page_printf(page, PV_STYLE_PLAIN, "%s", help[i].meaning);
        pv_page_end_line(page, PV_STYLE_PLAIN);
    }
}

static void drop_last_character(struct pv_text *text)
{
    size_t length = pv_text_length(text);
    while (length > 0 && (pv_text_string(text)[--length] & 0xc0) == 0x80)
        ;
    pv_text_cut(text, length);
}

static void edit_filter(struct pv_top_view *view, uint32_t key)
{
    if (key == PV_KEY_ESCAPE || key == PV_KEY_CONTROL('U'))
        pv_text_cut(&view->filter, 0);
    else if (key == PV_KEY_BACKSPACE)
        drop_last_character(&view->filter);
    else if (key >= ' ' && key < PV_KEY_UP && pv_text_length(&view->filter) < LONGEST_FILTER)
        pv_text_add_code_point(&view->filter, key);
    view->edits_filter = key != PV_KEY_ENTER && key != PV_KEY_ESCAPE;
    view->first_row = view->cursor = 0;
}

/* The next page keeps the place within the rows that there are. */
static bool scroll(struct pv_top_view *view, uint32_t key)
{
    size_t *place = view->lists_threads ? &view->cursor : &view->first_row;
    size_t step = key == PV_KEY_UP || key == PV_KEY_DOWN ? 1 : view->visible_rows;
    if (key == PV_KEY_DOWN || key == PV_KEY_PAGE_DOWN)
        *place += step;
    else if (key == PV_KEY_UP || key == PV_KEY_PAGE_UP)
        *place -= PV_MIN(step, *place);
    else if (key == PV_KEY_HOME)
        *place = 0;
    else
        return false;
    return true;
}

/* A filter that was meant for threads would hide every function. */
static void list_threads(struct pv_top_view *view, bool is_wanted)
{
    view->lists_threads = is_wanted;
    view->has_thread = view->is_cursor_on_thread = false;
    pv_text_cut(&view->filter, 0);
}

static void go_back(struct pv_top_view *view)
{
    if (view->shows_help)
        view->shows_help = false;
    else if (pv_text_length(&view->filter))
        pv_text_cut(&view->filter, 0);
    else
        list_threads(view, false);
}

static void choose_thread(struct pv_top_view *view)
{
    list_threads(view, false);
    view->has_thread = true;
    view->thread = view->thread_at_cursor;
}

static bool change_rows(struct pv_top_view *view, uint32_t key)
{
    if (key >= '1' && key < '1' + PV_TOP_COLUMN_COUNT)
        view->sort_column = key - '1';
    else if (key == 'l')
        view->grain = view->grain == PV_GRAIN_LINE ? PV_GRAIN_FUNCTION : PV_GRAIN_LINE;
    else if (key == 'm')
        view->grain = view->grain == PV_GRAIN_HOT_LINE ? PV_GRAIN_FUNCTION : PV_GRAIN_HOT_LINE;
    else if (key == 'b')
        view->grain = view->grain == PV_GRAIN_LABEL ? PV_GRAIN_FUNCTION : PV_GRAIN_LABEL;
    else if (key == 't')
        list_threads(view, !view->lists_threads);
    else if (key == PV_KEY_ENTER && view->is_cursor_on_thread)
        choose_thread(view);
    else if (key == PV_KEY_ESCAPE)
        go_back(view);
    else if (key == '/' || key == 'f')
        view->edits_filter = true;
    else
        return false;
    view->first_row = view->cursor = 0;
    view->shows_help = false;
    return true;
}

enum pv_top_request pv_top_press(struct pv_top_view *view, uint32_t key)
{
    pv_text_cut(&view->notice, 0);
    if (view->edits_filter) {
        edit_filter(view, key);
        return PV_TOP_NOTHING;
    }
    if (key >= 'A' && key <= 'Z')
        key += 'a' - 'A';
    if (scroll(view, key) || change_rows(view, key))
        return PV_TOP_NOTHING;
    if (key == 'c')
        view->period = view->period == PV_PERIOD_ALL ? PV_PERIOD_LATEST : PV_PERIOD_ALL;
    else if (key == 'p' || key == ' ')
        view->is_paused = !view->is_paused;
    else if (key == '?' || key == 'h' || key == 'x')
        view->shows_help = key != 'x';
    return key == 'q'   ? PV_TOP_QUIT
           : key == 'r' ? PV_TOP_RESET
           : key == 's' ? PV_TOP_SAVE
                        : PV_TOP_NOTHING;
}

void pv_top_view_release(struct pv_top_view *view)
{
    pv_text_release(&view->filter);
    pv_text_release(&view->notice);
}
