#include "runtime/jit/index.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"

enum {
    BLOCK_SIZE = 64 << 10,
    TAIL_SIZE = 4096,
};

/* Of a longer map, the end is read: it has the newest names, and more than can be kept. */
#define BACKLOG_LIMIT ((uint64_t)256 << 20)
#define FILE_LIMIT (UINT64_C(1) << PV_RANGE_OFFSET_BITS)

static struct pv_cursor read_at(const struct pv_jit_index *index, uint64_t offset, void *out,
                                size_t size)
{
    return pv_cursor_over(out, pv_file_read(&index->file, offset, out, size));
}

static uint64_t size_of(const struct pv_jit_index *index)
{
    return (uint64_t)index->info.st_size;
}

static uint64_t hash_tail(const struct pv_jit_index *index)
{
    uint8_t room[TAIL_SIZE];
    size_t size = PV_MIN(size_of(index), sizeof(room));
    struct pv_cursor tail = read_at(index, size_of(index) - size, room, size);
    return pv_hash_bytes(tail.next, tail.left, 0);
}

static void start_over(struct pv_jit_index *index)
{
    pv_ranges_release(&index->ranges);
    index->generation = pv_hash_pair(pv_hash_secret() + (uintptr_t)index, (uint64_t)pv_clock_now());
    index->position = 0;
    index->is_mid_line = index->is_damaged = false;
}

void pv_jit_index_open(struct pv_jit_index *index, const struct pv_jit_format *format,
                       struct pv_file *file, const char *path)
{
    pv_jit_index_release(index);
    *index = (struct pv_jit_index){
        .format = format, .path = pv_strdup(path), .file = pv_file_take(file)};
    start_over(index);
}

static void take_record(struct pv_jit_index *index, const struct pv_jit_record *record)
{
    uint64_t offset = index->position;
    if (record->kind == PV_JIT_RECORD_CODE ||
        (record->kind == PV_JIT_RECORD_MOVE &&
         pv_ranges_find(&index->ranges, record->moved_from, &offset)))
        pv_ranges_add(&index->ranges, record->start, record->size, offset);
}

/* False if it held no whole record. */
static bool take_block(struct pv_jit_index *index, struct pv_cursor block)
{
    uint64_t start = index->position;
    struct pv_jit_record record;
    do {
        record = index->format->parse(block, index->position == 0);
        if (!record.length)
            break;
        if (!index->is_mid_line)
            take_record(index, &record);
        index->is_mid_line = record.goes_on;
        index->position += record.length;
    } while (pv_cursor_skip(&block, record.length));
    index->is_damaged = record.kind == PV_JIT_RECORD_DAMAGED;
    return index->position > start;
}

/* False if the time was up first. */
static bool read_on(struct pv_jit_index *index, size_t range_limit, int64_t deadline)
{
    if (index->format->has_lines && size_of(index) > index->position + BACKLOG_LIMIT) {
        start_over(index);
        index->position = size_of(index) - BACKLOG_LIMIT;
        index->is_mid_line = true;
    }
    PV_AUTO_FREE void *room = pv_resize(NULL, BLOCK_SIZE, 1);
    for (bool has_more = true; has_more && index->position < size_of(index);) {
        if (pv_clock_thread() >= deadline)
            return false;
        size_t size = PV_MIN(size_of(index) - index->position, (uint64_t)BLOCK_SIZE);
        has_more = take_block(index, read_at(index, index->position, room, size));
        if (index->ranges.all.count > range_limit)
            pv_ranges_keep_newest(&index->ranges, range_limit / 2);
    }
    return true;
}

static bool has_changed(const struct stat *before, const struct stat *now)
{
    return now->st_size != before->st_size || now->st_mtim.tv_sec != before->st_mtim.tv_sec ||
           now->st_mtim.tv_nsec != before->st_mtim.tv_nsec;
}

int64_t pv_jit_index_update(struct pv_jit_index *index, struct pv_jit_update_options options)
{
    struct stat info;
    if (!pv_file_stat(&index->file, &info))
        return 0;
    index->is_removed = info.st_nlink == 0;
    bool is_changed = has_changed(&index->info, &info);
    if (!is_changed && index->is_current)
        return 0;
    int64_t start = pv_clock_thread();
    if (is_changed) {
        if (hash_tail(index) != index->tail_hash)
            start_over(index);
        index->info = info;
        index->tail_hash = hash_tail(index);
    }
    index->is_current = size_of(index) < FILE_LIMIT &&
                        read_on(index, options.range_limit, start + options.cpu_time);
    return pv_clock_thread() - start;
}

bool pv_jit_index_find(const struct pv_jit_index *index, pv_address address, uint64_t *offset)
{
    return index->is_current && !index->is_damaged &&
           pv_ranges_find(&index->ranges, address, offset);
}

bool pv_jit_index_read_name(const struct pv_jit_index *index, pv_address address,
                            struct pv_text *name)
{
    uint64_t offset;
    if (!pv_jit_index_find(index, address, &offset))
        return false;
    uint8_t room[PV_JIT_RECORD_LIMIT];
    struct pv_jit_record record =
        index->format->parse(read_at(index, offset, room, sizeof(room)), false);
    if (record.kind != PV_JIT_RECORD_CODE ||
        (address - record.start >= record.size && !index->format->has_moves))
        return false;
    pv_text_cut(name, 0);
    pv_text_add_bytes(name, record.name.next, record.name.left);
    return true;
}

void pv_jit_index_release(struct pv_jit_index *index)
{
    pv_file_release(&index->file);
    free(index->path);
    pv_ranges_release(&index->ranges);
    *index = (struct pv_jit_index){0};
}
