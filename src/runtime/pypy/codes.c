#include "runtime/pypy/codes.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/intern.h"
#include "base/text.h"
#include "runtime/pypy/bootstrap.h"

enum {
    /* Each is 128 MB. A program that compiles without end then gets [unknown code]. */
    MOST_IDS = 4 << 20,
    MOST_BYTES = 128 << 20,
    LONGEST_NAME = 1024, /* PyPy keeps 110 bytes */
    MOST_GENERATIONS = 64,
};

struct pv_pypy_codes {
    unsigned users, generation;
    struct pv_map by_id; /* twice the index in `distinct`, and 1 if that is certain */
    struct pv_intern distinct;
    struct pv_pypy_codes *parent;
    uint64_t first_own_id;
};

struct pv_pypy_codes *pv_pypy_codes_new(void)
{
    struct pv_pypy_codes *codes = PV_NEW(struct pv_pypy_codes);
    codes->users = 1;
    return codes;
}

void pv_pypy_codes_inherit(struct pv_pypy_codes *codes, struct pv_pypy_codes *parent)
{
    /* The first two keep out cycles. */
    if (codes->users > 1 || parent == codes || codes->parent ||
        parent->generation >= MOST_GENERATIONS)
        return;
    parent->users++;
    codes->parent = parent;
    codes->generation = parent->generation + 1;
}

static bool is(struct pv_cursor text, const char *literal)
{
    return pv_cursor_literal(&text, literal) && !text.left;
}

static void find_role(struct pv_pypy_code *code, struct pv_cursor function, struct pv_cursor file)
{
    uint64_t tid;
    if (is(file, "<builtin>/app_main.py")) {
        code->role = PV_PYPY_STARTUP;
    } else if (is(file, PV_PYPY_OWN_FILE)) {
        bool is_root = pv_cursor_number(&function, 10, &tid) && tid <= INT32_MAX;
        code->role = is_root ? PV_PYPY_THREAD_ROOT : PV_PYPY_BOOTSTRAP;
        code->inner_tid = is_root ? (int32_t)tid : 0;
    }
}

void pv_pypy_codes_learn(struct pv_pypy_codes *codes, uint64_t id, struct pv_cursor function,
                         struct pv_cursor file, int32_t first_line, bool is_certain)
{
    const uint64_t *known = pv_map_find(&codes->by_id, id);
    if ((known && *known % 2) || codes->by_id.count >= MOST_IDS ||
        codes->distinct.size >= MOST_BYTES || function.left + file.left > LONGEST_NAME)
        return;
    if (is(file, PV_PYPY_OWN_FILE) && is(function, "first of its own"))
        codes->first_own_id = id;

    struct pv_pypy_code code = {.first_line = first_line, .file = (uint32_t)function.left + 1};
    find_role(&code, function, file);
    code.identity = pv_hash_bytes(function.next, function.left, pv_hash_secret());
    code.identity = pv_hash_bytes(file.next, file.left, pv_hash_pair(code.identity, first_line));
    PV_AUTO(pv_text) bytes = {0};
    pv_text_add_bytes(&bytes, &code, sizeof(code));
    pv_text_add_bytes(&bytes, function.next, function.left);
    pv_text_add_bytes(&bytes, "", 1);
    pv_text_add_bytes(&bytes, file.next, file.left);
    uint64_t index = pv_intern_add(&codes->distinct, bytes.bytes.items, bytes.bytes.count);
    *pv_map_slot(&codes->by_id, id) = 2 * index + is_certain;
}

const struct pv_pypy_code *pv_pypy_codes_find(const struct pv_pypy_codes *codes, uint64_t id)
{
    for (; codes; codes = id < codes->first_own_id ? codes->parent : NULL) {
        const uint64_t *known = pv_map_find(&codes->by_id, id);
        if (known)
            return pv_intern_bytes(&codes->distinct, (uint32_t)(*known / 2));
    }
    return NULL;
}

void pv_pypy_codes_free(struct pv_pypy_codes *codes)
{
    while (codes && --codes->users == 0) {
        PV_AUTO_FREE struct pv_pypy_codes *unused = codes;
        pv_map_release(&unused->by_id);
        pv_intern_release(&unused->distinct);
        codes = unused->parent;
    }
}
