/* A cache of one process's code objects, which notices when an address comes to hold another.
 *
 * A code object is copied once. Each later use is confirmed after the thread has resumed: if it
 * looks the same then as it did before, it was the same in between. Code at an address that was
 * lately reused is copied afresh while the thread is still.
 *
 * Code that the BPF probe has copied is kept once for all that have its names and lines. The probe
 * sends it anew for each child of a fork, and for each address at which it is compiled. */
#pragma once

#include "base/map.h"
#include "runtime/cpython/frames/lines.h"
#include "runtime/cpython/layout/decode.h"
#include "runtime/cpython/objects/objects.h"
#include "runtime/frames.h"
#include "target/memory/snapshot.h"

enum pv_code_part {
    PV_CODE_NAME,
    PV_CODE_FILE,
    PV_CODE_LINES,
    PV_CODE_PARTS,
};

struct pv_code {
    /* What each sample needs comes first, to share a cache line. */
    pv_address address;
    uint64_t identity;    /* a hash of its names and lines */
    uint64_t fingerprint; /* a hash of the fields of its header that never change */
    uint64_t checked_at;  /* the walk that last copied or confirmed it */
    int64_t bytecode_size, first_traceable; /* from 3.11; in bytes */
    unsigned suspicion; /* for how many more walks its address counts as lately reused */
    bool is_numbered;   /* it has a version, so the fingerprint alone tells it from others */
    bool is_stale;
    bool lacks_last_lines;

    int64_t frame_size; /* from 3.11; in bytes */
    int32_t first_line;
    struct pv_python_contents parts[PV_CODE_PARTS];
    uint8_t *copies[PV_CODE_PARTS];

    /* Made when first asked for. */
    struct pv_text name, file;
    struct pv_line_table lines;
    bool is_decoded;
    PV_ARRAY(pv_address) bytecode_copies;
    struct pv_map opcodes; /* by position */
};

struct pv_codes {
    const struct pv_python *python;
    struct pv_map by_address; /* and that of notes by its identity, made odd */
    struct pv_map noted;      /* that identity, by the probe's key */
    size_t size;              /* roughly, in bytes */
    uint32_t epoch;           /* how often all has been forgotten */
    pv_address code_type;
    uint64_t walk;
    size_t copied; /* code objects in this walk */
    struct pv_prefetch_set prefetch;
    uint64_t planned;        /* a hash of the code that the prefetch set covers */
    bool distrusts_versions; /* each interpreter numbers its code anew */
    struct pv_snapshot snapshot;
    PV_ARRAY(struct pv_code *) unconfirmed;
};

/* Starts a walk. Pointers to code stay valid until the next one starts. */
void pv_codes_begin_walk(struct pv_codes *codes);

/* NULL if no code object can be read there. */
struct pv_code *pv_codes_get(struct pv_codes *codes, pv_address address, enum pv_motion motion);

/* What names the code in a stack. It is 0, which names nothing, for code that comes and goes too
 * fast to be told from its successors while its thread runs. */
static inline uint64_t pv_code_identity(const struct pv_code *code, enum pv_motion motion)
{
    return motion == PV_MOTION_MOVING && code->suspicion && !code->is_numbered ? 0 : code->identity;
}

/* Takes a pv_code_note. One that is not whole is completed from the process, if it still has it.
 * Failing that, it may still have its names and first lines. */
void pv_codes_take_note(struct pv_codes *codes, struct pv_cursor record);

/* A frame with the `code` and `identity` for the key of a note. The latter is 0 if it is not known.
 */
struct pv_runtime_frame pv_codes_noted_frame(const struct pv_codes *codes, uint64_t key);

/* A frame's byte offset in its bytecode, or its line as c_frames.h has it. False if it points
 * elsewhere. */
bool pv_codes_position(struct pv_codes *codes, struct pv_code *code,
                       const struct pv_python_frame *frame, int32_t *position);

/* The opcode at a position, as it was when first asked for; or 0. */
uint8_t pv_codes_opcode(struct pv_codes *codes, struct pv_code *code, int32_t position);

/* As `confirm` and `describe` in runtime/frames.h. */
bool pv_codes_confirm(struct pv_codes *codes, const struct pv_runtime_stack *stack);
bool pv_codes_describe(struct pv_codes *codes, const struct pv_runtime_frame *frame,
                       struct pv_source_place *place);

/* Whether the frame's code uses a global or an attribute with one of `names`, which NULL ends. */
bool pv_codes_use_name(const struct pv_codes *codes, const struct pv_runtime_frame *frame,
                       const char *const *names);

void pv_codes_release(struct pv_codes *codes);
