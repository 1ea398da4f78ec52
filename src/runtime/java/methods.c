#include "runtime/java/methods.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"

/* A redefined class's old methods are freed without a collection. */
#define LONGEST_TRUST PV_SECOND

enum {
    WORD = 8,
    BODY_SIZE_LIMIT = 128,
    SYMBOL_LIMIT = 1024,     /* the rest of a longer name is cut off */
    LINES_LIMIT = 128 << 10, /* a method has at most 64 KB of bytecode */
    HAS_LINES = 1,           /* among a ConstMethod's flags */
    LONG_ENTRY = 0xff,       /* in a table of lines */
    SURVIVALS_OF_LASTING = 16,
};

/* Collects a method's read set. After a failure, every read gives zeros. */
struct reading {
    struct pv_java_methods *methods;
    bool has_failed;
    struct pv_java_method method;
};

static void note(struct reading *reading, pv_address address, const void *bytes, size_t size)
{
    struct pv_java_method *method = &reading->method;
    if (!size)
        return;
    method->addresses[method->read_count] = address;
    method->sizes[method->read_count++] = (uint32_t)size;
    method->hash = pv_hash_bytes(bytes, size, method->hash);
}

static struct pv_cursor fetch(struct reading *reading, pv_address address, void *out, size_t size)
{
    reading->has_failed =
        reading->has_failed || !pv_memory_read(reading->methods->vm->process, address, out, size);
    if (reading->has_failed)
        return (struct pv_cursor){0};
    note(reading, address, out, size);
    return pv_cursor_over(out, size);
}

static uint64_t fetch_number(struct reading *reading, pv_address address, size_t size)
{
    uint64_t room;
    return pv_java_copied(fetch(reading, address, &room, size), 0, size);
}

/* Takes the address of a pointer to one. */
static struct pv_cursor fetch_symbol(struct reading *reading, pv_address slot,
                                     uint8_t room[SYMBOL_LIMIT])
{
    const struct pv_java_vm *vm = reading->methods->vm;
    pv_address symbol = fetch_number(reading, slot, WORD);
    size_t length = fetch_number(reading, symbol + vm->layout.symbol_length, sizeof(uint16_t));
    return fetch(reading, symbol + vm->layout.symbol_body, room,
                 PV_MIN(length, (size_t)SYMBOL_LIMIT));
}

static uint32_t unfold_sign(uint32_t number)
{
    return number >> 1 ^ (0 - (number & 1));
}

/* Each entry is added to the last. False at the end. */
static bool next_line(const struct pv_java_vm *vm, struct pv_cursor *lines, uint32_t *bci,
                      uint32_t *line)
{
    uint8_t entry;
    if (!PV_CURSOR_GET(lines, &entry) || !entry)
        return false;
    uint32_t bci_step = entry >> 3, line_step = entry & 7;
    if (entry == LONG_ENTRY) {
        if (!pv_java_read_number(vm, lines, &bci_step) ||
            !pv_java_read_number(vm, lines, &line_step))
            return false;
        bci_step = unfold_sign(bci_step);
        line_step = unfold_sign(line_step);
    }
    *bci += bci_step;
    *line += line_step;
    return true;
}

/* The entries are in no set order. Of several for one index, HotSpot takes the first if it is the
 * one that is asked for, and else the last. */
static int32_t line_at(const struct pv_java_vm *vm, struct pv_cursor lines, uint32_t wanted)
{
    uint32_t best_bci = 0, best_line = 0;
    for (uint32_t bci = 0, line = 0; next_line(vm, &lines, &bci, &line);) {
        if (bci > wanted || bci < best_bci)
            continue;
        best_bci = bci;
        best_line = line;
        if (bci == wanted)
            break;
    }
    return best_line <= UINT16_MAX ? (int32_t)best_line : 0;
}

/* They follow the bytecode, and other tables follow them up to `end`. */
static struct pv_cursor fetch_lines(struct reading *reading, pv_address end)
{
    struct pv_java_methods *methods = reading->methods;
    pv_address start = reading->method.code + reading->method.code_size;
    size_t size = PV_MIN(end - start, (uint64_t)LINES_LIMIT);
    uint8_t *bytes = PV_RESERVE(&methods->bytes, size);
    reading->has_failed =
        reading->has_failed || !pv_memory_read(methods->vm->process, start, bytes, size);
    if (reading->has_failed)
        return (struct pv_cursor){0};
    struct pv_cursor rest = pv_cursor_over(bytes, size);
    for (uint32_t bci = 0, line = 0; next_line(methods->vm, &rest, &bci, &line);)
        continue;
    note(reading, start, bytes, size - rest.left);
    return pv_cursor_over(bytes, size - rest.left);
}

static void fetch_name(struct reading *reading, pv_address pool, uint64_t name_index,
                       int32_t first_line)
{
    const struct pv_java_layout *layout = &reading->methods->vm->layout;
    uint8_t rooms[3][SYMBOL_LIMIT];
    pv_address constants = pool + layout->pool_size;
    pv_address holder = fetch_number(reading, pool + layout->pool_class, WORD);
    uint64_t source_index =
        pv_java_has(layout->pool_source)
            ? pv_java_field(reading->methods->vm, pool, layout->pool_source, sizeof(uint16_t))
            : pv_java_field(reading->methods->vm, holder, layout->class_source, sizeof(uint16_t));
    struct pv_cursor class = fetch_symbol(reading, holder + layout->class_name, rooms[0]);
    struct pv_cursor method = fetch_symbol(reading, constants + name_index * WORD, rooms[1]);
    struct pv_cursor source = source_index
                                  ? fetch_symbol(reading, constants + source_index * WORD, rooms[2])
                                  : (struct pv_cursor){0};
    reading->has_failed |= !class.left || !method.left;
    if (!reading->has_failed)
        reading->method.name =
            pv_java_names_add_method(reading->methods->names, class, method, source, first_line);
}

static struct pv_java_method *read_method(struct pv_java_methods *methods, pv_address address)
{
    const struct pv_java_vm *vm = methods->vm;
    const struct pv_java_layout *layout = &vm->layout;
    struct reading reading = {methods, .method.hash = pv_hash_secret()};
    pv_address body = fetch_number(&reading, address + layout->method_body, WORD);
    /* Its first word is a fingerprint, which is filled in late. */
    uint8_t room[BODY_SIZE_LIMIT] = {0};
    struct pv_cursor head = pv_cursor_over(room, sizeof(room));
    fetch(&reading, body + WORD, room + WORD,
          PV_MIN(layout->body_size - WORD, sizeof(room) - WORD));
    pv_address pool = pv_java_copied(head, layout->body_pool, WORD);
    reading.method.code = body + layout->body_size;
    reading.method.code_size = (uint32_t)pv_java_copied(head, layout->body_code_size, 2);
    reading.method.cache = pv_java_pointer(vm, pool, layout->pool_cache);
    struct pv_cursor lines = {0};
    if (pv_java_copied(head, layout->body_flags, 1) & HAS_LINES)
        lines = fetch_lines(&reading, body + pv_java_copied(head, layout->body_words, 4) * WORD);
    fetch_name(&reading, pool, pv_java_copied(head, layout->body_name, 2), line_at(vm, lines, 0));
    if (reading.has_failed)
        return NULL;
    struct pv_java_method *method = pv_alloc(1, sizeof(*method) + lines.left);
    *method = reading.method;
    method->lines_size = (uint32_t)lines.left;
    pv_cursor_read(&lines, method->lines, lines.left);
    methods->size += sizeof(*method) + method->lines_size;
    method->since = pv_java_history_date_method(methods->history, vm);
    method->collections = methods->history->collections;
    return method;
}

static bool is_unchanged(struct pv_java_methods *methods, struct pv_java_method *method)
{
    struct pv_piece pieces[PV_JAVA_METHOD_READS];
    size_t total = 0;
    for (size_t i = 0; i < method->read_count; i++)
        total += method->sizes[i];
    uint8_t *out = PV_RESERVE(&methods->bytes, total);
    for (size_t i = 0; i < method->read_count; out += method->sizes[i++])
        pieces[i] = (struct pv_piece){method->addresses[i], method->sizes[i], out, 0};
    method->checked_at = pv_clock_now();
    pv_memory_read_pieces(methods->vm->process, pieces, method->read_count);
    uint64_t hash = pv_hash_secret();
    for (size_t i = 0; i < method->read_count; i++)
        hash = pv_hash_bytes(pieces[i].out, pieces[i].copied, hash);
    return hash == method->hash;
}

/* Between two checks a class can give way to another, and come back alike to the last byte. So a
 * method that is found unchanged after a collection is dated anew, until it has shown that it
 * lasts. */
static void note_survival(struct pv_java_methods *methods, struct pv_java_method *method)
{
    if (!method->has_replaced && method->survivals >= SURVIVALS_OF_LASTING)
        return;
    int64_t since = pv_java_history_date_method(methods->history, methods->vm);
    if (method->collections == methods->history->collections)
        return;
    method->since = since;
    method->collections = methods->history->collections;
    method->survivals++;
}

/* A class that was on a stack is freed only by a collection that begins later. */
static bool needs_check(const struct pv_java_methods *methods, const struct pv_java_method *method,
                        int64_t time)
{
    return method->checked_at < time && (method->used_at < methods->history->quiet_since ||
                                         time - method->checked_at > LONGEST_TRUST);
}

const struct pv_java_method *pv_java_methods_find(struct pv_java_methods *methods,
                                                  pv_address address, int64_t time, bool is_suspect)
{
    struct pv_java_method *method = pv_map_pointer(&methods->by_address, address);
    pv_java_history_update(methods->history, methods->vm, time);
    bool is_checked = method && (is_suspect || needs_check(methods, method, time));
    if (is_checked && is_unchanged(methods, method)) {
        note_survival(methods, method);
    } else if (is_checked) {
        methods->size -= sizeof(*method) + method->lines_size;
        pv_map_remove(&methods->by_address, address);
        free(PV_TAKE(method));
    }
    if (!method) {
        int64_t began = pv_clock_now();
        method = read_method(methods, address);
        if (!method)
            return NULL;
        method->checked_at = began;
        method->has_replaced = is_checked;
        pv_map_set_pointer(&methods->by_address, address, method);
    }
    if (time >= method->since)
        method->used_at = PV_MAX(method->used_at, time);
    return method;
}

struct pv_java_place pv_java_method_place(const struct pv_java_vm *vm,
                                          const struct pv_java_method *method, uint32_t bci)
{
    return (struct pv_java_place){
        method->name, line_at(vm, pv_cursor_over(method->lines, method->lines_size), bci)};
}

void pv_java_methods_release(struct pv_java_methods *methods)
{
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&methods->by_address, &position));)
        free((void *)(uintptr_t)entry->value);
    pv_map_release(&methods->by_address);
    PV_ARRAY_RELEASE(&methods->bytes);
    *methods = (struct pv_java_methods){methods->vm, methods->history, .names = methods->names};
}
