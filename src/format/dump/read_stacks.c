#include "format/dump/read_stacks.h"

#include "base/hash.h"
#include "base/json_lookup.h"
#include "format/dump/labels.h"
#include "format/reader.h"
#include "profile/view/file_kind.h"

enum {
    TASK_DEPTH_LIMIT = 128 /* above what a dump has */
};

enum frame_key {
    NAME,
    FILENAME,
    MODULE,
    SHORT_FILENAME,
    LINE,
    LOCALS,
    IS_ENTRY,
    FRAME_KEY_COUNT,
};

static const char *const frame_keys[FRAME_KEY_COUNT] = {
    "name", "filename", "module", "short_filename", "line", "locals", "is_entry"};

static uint64_t number_in(struct pv_cursor object, const char *key)
{
    uint64_t number = 0;
    pv_json_lookup_uint(pv_json_lookup_member(object, key), &number);
    return number;
}

static pv_string_id string_in(struct pv_profile *profile, struct pv_cursor object, const char *key)
{
    return pv_reader_json_string(profile, pv_json_lookup_member(object, key));
}

/* A Python file can have any name. */
static enum pv_frame_kind language_of(const char *file)
{
    enum pv_frame_kind kind = pv_file_kind_of_frames(pv_file_kind_of(file));
    return kind == PV_FRAME_NATIVE ? PV_FRAME_PYTHON : kind;
}

static struct pv_frame frame_of(struct pv_profile *profile, const struct pv_cursor *values)
{
    uint64_t line = 0;
    pv_json_lookup_uint(values[LINE], &line);
    struct pv_frame frame = {
        .name = pv_reader_json_string(profile, values[NAME]),
        .file = pv_reader_json_string(profile, values[FILENAME]),
        .module = pv_reader_json_string(profile, values[MODULE]),
        .line = line <= INT32_MAX ? (int32_t)line : 0,
        .is_entry = pv_json_lookup_is_true(values[IS_ENTRY]),
    };
    if (frame.file == frame.module)
        frame.file = 0;
    if (frame.file)
        frame.short_file = pv_reader_json_string(profile, values[SHORT_FILENAME]);
    frame.kind = frame.module ? PV_FRAME_NATIVE
                 : frame.file ? language_of(pv_profile_string(profile, frame.file))
                              : PV_FRAME_MARKER;
    return frame;
}

/* py-spy, and any tool on Python before 3.11, names a method without its class. Such a frame is the
 * same as one with the class, as is one whose path was shortened in another way. */
static pv_frame_id unite(struct pv_dumped_stacks *reader, const struct pv_frame *frame)
{
    struct pv_profile *profile = reader->profile;
    const char *dot = strrchr(pv_profile_string(profile, frame->name), '.');
    pv_string_id bare = dot && frame->kind == PV_FRAME_PYTHON
                            ? pv_profile_add_string(profile, dot + 1)
                            : frame->name;
    const uint32_t place[] = {bare, frame->file, frame->module, (uint32_t)frame->line};
    uint32_t index = pv_intern_add(&reader->places, place, sizeof(place));
    if (index == reader->by_place.count)
        PV_PUSH(&reader->by_place, pv_profile_add_frame(profile, frame));
    pv_frame_id first = reader->by_place.items[index];
    pv_string_id name = pv_profile_frame(profile, first)->name;
    bool is_same = name == frame->name || name == bare || frame->name == bare;
    return is_same ? first : pv_profile_add_frame(profile, frame);
}

static void add_locals(struct pv_profile *profile, struct pv_cursor array, uint32_t frame,
                       struct pv_locals *locals)
{
    struct pv_cursor items = pv_json_lookup_items(array);
    if (items.left)
        locals->frames = frame + 1;
    for (struct pv_cursor item; (item = pv_json_lookup_next(&items)).left;) {
        struct pv_local local = {
            frame, string_in(profile, item, "name"), string_in(profile, item, "repr"),
            pv_json_lookup_is_true(pv_json_lookup_member(item, "arg")), number_in(item, "addr")};
        if (!local.name)
            continue;
        PV_PUSH(&profile->locals, local);
        locals->count++;
    }
}

static uint64_t hash_of(struct pv_cursor json)
{
    return pv_hash_bytes(json.next, json.left, pv_hash_secret());
}

/* One with locals is not remembered, as those seldom come again. */
static bool read_frame(struct pv_dumped_stacks *reader, struct pv_cursor json, pv_frame_id *id,
                       struct pv_cursor *locals)
{
    uint64_t hash = hash_of(json);
    const uint64_t *known = pv_map_find(&reader->frames_by_hash, hash);
    if (known) {
        *id = (pv_frame_id)*known;
        return true;
    }
    struct pv_cursor values[FRAME_KEY_COUNT];
    if (!pv_json_lookup_members(json, frame_keys, FRAME_KEY_COUNT, values) || !values[NAME].left)
        return false;
    struct pv_frame frame = frame_of(reader->profile, values);
    *id = unite(reader, &frame);
    *locals = values[LOCALS];
    if (!pv_json_lookup_items(*locals).left)
        *pv_map_slot(&reader->frames_by_hash, hash) = *id;
    return true;
}

static bool read_anew(struct pv_dumped_stacks *reader, struct pv_cursor frames,
                      struct pv_read_stack *stack)
{
    struct pv_profile *profile = reader->profile;
    *stack = (struct pv_read_stack){.locals.first = (uint32_t)profile->locals.count};
    reader->frames.count = 0;
    uint32_t python_frames = 0;
    struct pv_cursor items = pv_json_lookup_items(frames);
    if (!items.left)
        return false;
    for (struct pv_cursor item; (item = pv_json_lookup_next(&items)).left;) {
        pv_frame_id id;
        struct pv_cursor locals = {0};
        if (reader->frames.count == PV_READER_MOST_DEPTH || !read_frame(reader, item, &id, &locals))
            return false;
        PV_PUSH(&reader->frames, id);
        if (pv_profile_frame(profile, id)->kind == PV_FRAME_PYTHON)
            add_locals(profile, locals, python_frames++, &stack->locals);
    }
    for (size_t i = reader->frames.count; i-- > 0;)
        stack->id = pv_profile_add_stack(profile, stack->id, reader->frames.items[i]);
    return true;
}

bool pv_dumped_stacks_read(struct pv_dumped_stacks *reader, struct pv_cursor frames,
                           struct pv_read_stack *stack)
{
    if (!frames.left)
        return false;
    uint64_t *known = pv_map_slot(&reader->by_hash, hash_of(frames));
    if (!*known) {
        if (!read_anew(reader, frames, stack))
            return false;
        PV_PUSH(&reader->known, *stack);
        *known = reader->known.count;
    }
    *stack = reader->known.items[*known - 1];
    return true;
}

void pv_dumped_stacks_add_tasks(struct pv_dumped_stacks *reader, struct pv_cursor tasks,
                                pv_thread_id thread)
{
    struct pv_profile *profile = reader->profile;
    uint64_t awaiters[TASK_DEPTH_LIMIT]; /* of the last task, and that itself */
    uint32_t depth = 0;
    struct pv_cursor items = pv_json_lookup_items(tasks);
    for (struct pv_cursor item; (item = pv_json_lookup_next(&items)).left;) {
        struct pv_cursor frames = pv_json_lookup_member(item, "frames");
        if (!frames.left)
            continue;
        struct pv_read_stack stack;
        if (!pv_dumped_stacks_read(reader, frames, &stack))
            stack = (struct pv_read_stack){
                .id = pv_profile_add_stack(
                    profile, 0,
                    pv_profile_add_marker(profile, pv_loss_causes[PV_LOSS_UNREADABLE].frame))};
        bool is_greenlet = pv_json_lookup_equals(pv_json_lookup_member(item, "kind"), "greenlet");
        struct pv_task task = {
            thread,
            .address = number_in(item, "id"),
            .awaiter = number_in(item, "awaited_by"),
            .kind = pv_profile_add_string(profile, is_greenlet ? "greenlet" : "task"),
            .name = string_in(profile, item, "name"),
            .is_running = pv_json_lookup_is_true(pv_json_lookup_member(item, "running")),
            .labels = pv_dump_read_labels(profile, pv_json_lookup_member(item, "labels")),
            .stack = stack.id,
            .locals = stack.locals,
        };
        while (depth && (depth == TASK_DEPTH_LIMIT || awaiters[depth - 1] != task.awaiter))
            depth--;
        task.depth = depth;
        awaiters[depth++] = task.address;
        pv_profile_add_task(profile, task);
    }
}

void pv_dumped_stacks_release(struct pv_dumped_stacks *reader)
{
    PV_ARRAY_RELEASE(&reader->known);
    pv_map_release(&reader->by_hash);
    pv_map_release(&reader->frames_by_hash);
    pv_intern_release(&reader->places);
    PV_ARRAY_RELEASE(&reader->by_place);
    PV_ARRAY_RELEASE(&reader->frames);
}
