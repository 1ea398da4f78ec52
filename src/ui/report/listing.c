#include "ui/report/listing.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "profile/view/file_kind.h"
#include "profile/view/source_encoding.h"

enum {
    LARGEST_FILE = 8 << 20,
    LONGEST_LINE = 400, /* bytes; a longer one is data, or minified */
    TAB_STOP = 8,
};

/* Merely opening a device or a FIFO can block, or set something off. Files in /proc have no size.
 */
static char *read_local_source(const char *path)
{
    PV_AUTO_FD int handle = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size == 0 || status.st_size > LARGEST_FILE)
        return NULL;
    PV_AUTO_FREE char *same_file = pv_sprintf("/proc/self/fd/%d", handle);
    PV_AUTO_FREE char *true_path = realpath(same_file, NULL);
    enum pv_file_kind kind = pv_file_kind_of(true_path ?: "");
    bool is_source = kind != PV_FILE_UNKNOWN && kind != PV_FILE_LIBRARY;
    if (!is_source && !(status.st_mode & S_IXUSR))
        return NULL;

    PV_AUTO_FD int fd = open(same_file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    PV_AUTO_FREE char *text = pv_alloc((size_t)status.st_size + 1, 1);
    if (fd < 0 || read(fd, text, (size_t)status.st_size) != status.st_size)
        return NULL;
    return is_source || strncmp(text, "#!", 2) == 0 ? PV_TAKE(text) : NULL;
}

static void split_lines(struct pv_listing *listing, const char *text)
{
    listing->text = pv_source_decode(text);
    struct pv_cursor rest = pv_cursor_over(listing->text, strlen(listing->text));
    pv_cursor_literal(&rest, "\xef\xbb\xbf");
    for (struct pv_cursor line; pv_cursor_until(&rest, '\n', &line);) {
        pv_cursor_literal_at_end(&line, "\r");
        PV_PUSH(&listing->lines, line);
    }
}

void pv_listing_load_recorded(struct pv_listing *listing, const struct pv_profile *profile,
                              pv_string_id file)
{
    pv_listing_release(listing);
    listing->file = file;
    PV_EACH (source, &profile->sources) {
        if (source->file == file) {
            listing->origin = PV_LISTING_RECORDED;
            split_lines(listing, pv_profile_string(profile, source->text));
            return;
        }
    }
}

void pv_listing_load(struct pv_listing *listing, const struct pv_profile *profile,
                     pv_string_id file)
{
    if (listing->file == file)
        return;
    pv_listing_load_recorded(listing, profile, file);
    if (listing->origin == PV_LISTING_RECORDED)
        return;
    PV_AUTO_FREE char *local_text = read_local_source(pv_profile_string(profile, file));
    if (local_text) {
        listing->origin = PV_LISTING_LOCAL;
        split_lines(listing, local_text);
    }
}

void pv_listing_line(const struct pv_listing *listing, int64_t number, struct pv_text *text)
{
    if (number < 1 || (uint64_t)number > listing->lines.count)
        return;
    struct pv_cursor line = listing->lines.items[number - 1];
    size_t start = pv_text_length(text);
    for (char byte; PV_CURSOR_GET(&line, &byte);) {
        size_t length = pv_text_length(text) - start;
        if (length >= LONGEST_LINE && (byte & 0xc0) != 0x80) {
            pv_text_add(text, "...");
            return;
        }
        if (byte == '\t')
            pv_text_printf(text, "%*s", (int)(TAB_STOP - length % TAB_STOP), "");
        else
            pv_text_add_bytes(text, &byte, 1);
    }
}

void pv_listing_release(struct pv_listing *listing)
{
    PV_ARRAY_RELEASE(&listing->lines);
    free(listing->text);
    *listing = (struct pv_listing){0};
}
