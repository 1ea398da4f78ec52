/* Checks that the code objects of a stack are still the ones that were copied. */
#include "base/hash.h"
#include "runtime/cpython/frames/code_copy.h"

enum {
    CONFIRMED_LINES = 256 /* how much of a line table is compared */
};

/* A successor often gets the very addresses of its predecessor for its parts too. */
static int confirmed_parts(const struct pv_codes *codes, const struct pv_code *code)
{
    return code->is_numbered && !codes->distrusts_versions ? 0 : PV_CODE_PARTS;
}

static size_t confirmed_size(const struct pv_code *code, enum pv_code_part part)
{
    size_t size = pv_code_copy_size(&code->parts[part]);
    return part == PV_CODE_LINES ? PV_MIN(size, (size_t)CONFIRMED_LINES) : size;
}

/* `room` is for bytes that the snapshot does not hold in one piece. */
static const void *bytes_now(struct pv_codes *codes, pv_address address, size_t size, void *room)
{
    return pv_snapshot_peek(&codes->snapshot, address, size)
               ?: pv_memory_read(codes->python->process, address, room, size) ? room
                                                                              : NULL;
}

static bool is_unchanged(struct pv_codes *codes, const struct pv_code *code)
{
    const struct pv_layout *layout = &codes->python->layout;
    uint8_t room[PV_PYTHON_NAME_LIMIT + sizeof(uint32_t)];
    /* A layout's offsets lie within its size, so no more than that is looked at. */
    const struct pv_code_header *header = bytes_now(codes, code->address, layout->code.size, room);
    if (!header || pv_code_fingerprint(layout, header) != code->fingerprint ||
        !pv_code_is_alive(layout, header))
        return false;
    for (int i = 0; i < confirmed_parts(codes, code); i++) {
        size_t size = confirmed_size(code, i);
        const void *now = bytes_now(codes, code->parts[i].address, size, room);
        if (!now || memcmp(now, code->copies[i], size) != 0)
            return false;
    }
    return true;
}

static void plan_confirmation(struct pv_codes *codes)
{
    pv_prefetch_set_clear(&codes->prefetch);
    PV_EACH (each, &codes->unconfirmed) {
        const struct pv_code *code = *each;
        pv_prefetch_set_add(&codes->prefetch, code->address, codes->python->layout.code.size);
        for (int i = 0; i < confirmed_parts(codes, code); i++)
            pv_prefetch_set_add(&codes->prefetch, code->parts[i].address, confirmed_size(code, i));
    }
}

bool pv_codes_confirm(struct pv_codes *codes, const struct pv_runtime_stack *stack)
{
    codes->unconfirmed.count = 0;
    uint64_t wanted = codes->distrusts_versions;
    PV_EACH (frame, &stack->frames) {
        struct pv_code *code = pv_map_pointer(&codes->by_address, frame->code);
        if (!code || code->checked_at == codes->walk)
            continue;
        code->checked_at = codes->walk;
        PV_PUSH(&codes->unconfirmed, code);
        wanted = pv_hash_word(wanted + code->address + code->fingerprint);
    }
    if (wanted != codes->planned)
        plan_confirmation(codes);
    codes->planned = wanted;
    pv_prefetch_set_renew(&codes->prefetch);
    pv_snapshot_take(&codes->snapshot, codes->python->process, &codes->prefetch);
    bool all_hold = true;
    PV_EACH (code, &codes->unconfirmed) {
        (*code)->is_stale = !is_unchanged(codes, *code);
        if ((*code)->is_stale)
            (*code)->suspicion = PV_CODE_SUSPICION;
        else if ((*code)->suspicion)
            (*code)->suspicion--;
        all_hold &= !(*code)->is_stale;
    }
    return all_hold;
}
