#include "runtime/ruby/reader.h"

#include "runtime/ruby/decode/objects.h"

static bool read_bytes(void *context, __u64 address, void *out, __u64 size)
{
    struct pv_ruby_reader *reader = context;
    for (const struct pv_piece *held = reader->held; held < reader->held + PV_COUNT(reader->held);
         held++)
        if (held->copied && pv_cursor_read_at(pv_cursor_over(held->out, held->copied),
                                              address - held->address, out, size))
            return true;
    if (!size || (reader->is_direct ? pv_memory_read(reader->process, address, out, size)
                                    : pv_snapshot_read(&reader->snapshot, address, out, size)))
        return true;
    memset(out, 0, size);
    return false;
}

void pv_ruby_reader_init(struct pv_ruby_reader *reader, struct pv_process *process,
                         const struct pv_ruby_plan *plan)
{
    *reader = (struct pv_ruby_reader){
        .reading = {*plan, read_bytes, .memory = reader}, .process = process, .is_direct = true};
}

void pv_ruby_reader_take_snapshot(struct pv_ruby_reader *reader, struct pv_prefetch_set *prefetch)
{
    pv_snapshot_take(&reader->snapshot, reader->process, prefetch);
    pv_ruby_clear_failure(&reader->reading);
    reader->is_direct = false;
}

void pv_ruby_reader_go_direct(struct pv_ruby_reader *reader)
{
    pv_ruby_clear_failure(&reader->reading);
    reader->is_direct = true;
}

bool pv_ruby_reader_add_string(struct pv_ruby_reader *reader, pv_address string,
                               struct pv_text *text)
{
    struct pv_ruby_reading *reading = &reader->reading;
    pv_ruby_begin_note(reading);
    pv_ruby_add_part(reading, PV_RUBY_LABEL, string);
    if (pv_ruby_has_failed(reading))
        return false;
    pv_text_add_bytes(text, reading->contents, strnlen((char *)reading->contents, reading->filled));
    return true;
}

void pv_ruby_reader_release(struct pv_ruby_reader *reader)
{
    pv_snapshot_release(&reader->snapshot);
}
