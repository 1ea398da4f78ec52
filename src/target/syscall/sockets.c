#include "target/syscall/sockets.h"

#include <arpa/inet.h>

#include "target/procfs.h"

enum {
    TABLE_LIMIT = 16 << 20, /* some 100,000 sockets */
    WORD_DIGITS = 8,
    /* Columns, counted from 0. */
    INET_LOCAL = 1,
    INET_REMOTE = 2,
    INET_INODE = 9,
    UNIX_FLAGS = 3,
    UNIX_INODE = 6,
};

static const struct table {
    const char *file, *protocol;
    int family;
} tables[] = {
    {"net/tcp", "tcp", AF_INET},   {"net/tcp6", "tcp", AF_INET6}, {"net/udp", "udp", AF_INET},
    {"net/udp6", "udp", AF_INET6}, {"net/unix", "unix", AF_UNIX},
};

/* The line from one column on. */
static struct pv_cursor from_column(struct pv_cursor line, int column)
{
    struct pv_cursor skipped;
    for (pv_cursor_skip_blanks(&line); column-- && pv_cursor_until(&line, ' ', &skipped);)
        pv_cursor_skip_blanks(&line);
    return line;
}

/* An address is in words of the machine's byte order, in hex. Port 0 stands for no peer. */
static void add_endpoint(struct pv_text *text, const char *prefix, int family,
                         struct pv_cursor field)
{
    uint32_t words[4] = {0};
    uint64_t number;
    for (int i = 0; i < (family == AF_INET6 ? 4 : 1); i++) {
        struct pv_cursor digits = pv_cursor_over(field.next, WORD_DIGITS);
        if (!pv_cursor_skip(&field, WORD_DIGITS) || !pv_cursor_number(&digits, 16, &number))
            return;
        words[i] = (uint32_t)number;
    }
    char address[INET6_ADDRSTRLEN];
    if (!pv_cursor_literal(&field, ":") || !pv_cursor_number(&field, 16, &number) || !number ||
        !inet_ntop(family, words, address, sizeof(address)))
        return;
    if (family == AF_INET6)
        pv_text_printf(text, "%s[%s]:%u", prefix, address, (unsigned)number);
    else
        pv_text_printf(text, "%s%s:%u", prefix, address, (unsigned)number);
}

static bool describe_if_it_is(const struct table *table, struct pv_cursor line, uint64_t inode,
                              struct pv_text *text)
{
    struct pv_cursor rest = from_column(line, table->family == AF_UNIX ? UNIX_INODE : INET_INODE);
    uint64_t found;
    if (!pv_cursor_number(&rest, 10, &found) || found != inode || rest.left == 0)
        return false;
    pv_text_add(text, table->protocol);
    if (table->family == AF_UNIX) {
        pv_text_add_bytes(text, rest.next, rest.left);
    } else {
        add_endpoint(text, " ", table->family, from_column(line, INET_LOCAL));
        add_endpoint(text, " -> ", table->family, from_column(line, INET_REMOTE));
    }
    return true;
}

bool pv_sockets_describe(struct pv_process *process, uint64_t inode, struct pv_text *text)
{
    PV_AUTO(pv_text) file = {0};
    for (size_t i = 0; i < PV_COUNT(tables); i++) {
        pv_process_read_entry(process, tables[i].file, TABLE_LIMIT, &file);
        struct pv_cursor lines = pv_procfs_cursor(&file);
        for (struct pv_cursor line; pv_cursor_until(&lines, '\n', &line);)
            if (describe_if_it_is(&tables[i], line, inode, text))
                return true;
    }
    return false;
}

static bool listens(const struct table *table, struct pv_cursor line)
{
    bool is_unix = table->family == AF_UNIX;
    struct pv_cursor field = from_column(line, is_unix ? UNIX_FLAGS : INET_REMOTE);
    uint64_t number;
    if (is_unix)
        return pv_cursor_number(&field, 16, &number) && number; /* its one flag is __SO_ACCEPTCON */
    return pv_cursor_past(&field, ":") && pv_cursor_number(&field, 16, &number) && !number;
}

bool pv_sockets_any_listens(struct pv_process *process, const struct pv_map *inodes)
{
    PV_AUTO(pv_text) file = {0};
    for (const struct table *table = tables; table < tables + PV_COUNT(tables); table++) {
        pv_process_read_entry(process, table->file, TABLE_LIMIT, &file);
        struct pv_cursor lines = pv_procfs_cursor(&file);
        for (struct pv_cursor line; pv_cursor_until(&lines, '\n', &line);) {
            struct pv_cursor rest =
                from_column(line, table->family == AF_UNIX ? UNIX_INODE : INET_INODE);
            uint64_t inode;
            if (pv_cursor_number(&rest, 10, &inode) && pv_map_find(inodes, inode) &&
                listens(table, line))
                return true;
        }
    }
    return false;
}
