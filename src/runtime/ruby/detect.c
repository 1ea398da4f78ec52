#include "runtime/ruby/detect.h"

#include "base/alloc.h"
#include "runtime/ruby/decode/frames.h"
#include "runtime/ruby/decode/names.h"
#include "runtime/ruby/decode/threads.h"
#include "runtime/ruby/layout/versions.h"
#include "runtime/ruby/reader.h"

enum {
    /* libruby has 200 KB of variables, of which a few thousand are pointers. */
    SCANNED_SIZE_LIMIT = 8 << 20,
    SCAN_TRIES_LIMIT = 1 << 16,
    RACTOR_SIZE_LIMIT = 2048,
    SERIAL_LIMIT = 2048, /* the names of a class's own variables are among the first symbols */
    THREAD_SHIFT_LIMIT = 64,
    ROOT_FRAMES = 4,
    /* The table of symbols is a count, another table, and then the array of names. */
    SYMBOLS_WORDS = 3,
    FEWEST_SYMBOLS = 1024,
};

struct candidate {
    const struct pv_images *images;
    const struct pv_image *image;
    struct pv_ruby_reader reader;
    struct pv_prefetch_set prefetch;
    pv_address main_thread;
};

static void candidate_release(struct candidate *candidate)
{
    pv_ruby_reader_release(&candidate->reader);
    pv_prefetch_set_release(&candidate->prefetch);
}

/* An executable that refers to a library's variable gets the copy of it that is used. */
static pv_address find_variable(const struct candidate *candidate, const char *name)
{
    return pv_image_dynamic_symbol(candidate->images->list.items, name)
               ?: pv_image_dynamic_symbol(candidate->image, name);
}

static pv_address value_of(const struct candidate *candidate, const char *name)
{
    return pv_memory_pointer(candidate->image->process, find_variable(candidate, name));
}

static bool uses_glibc(const struct pv_images *images)
{
    for (size_t i = images->list.count; i-- > 0;)
        if (pv_image_dynamic_symbol(&images->list.items[i], "gnu_get_libc_version"))
            return true;
    return false;
}

static bool is_on_heap(const struct pv_image *image, pv_address address)
{
    return address > UINT16_MAX && address % sizeof(address) == 0 &&
           (address < image->first->start || address >= image->end);
}

/* Neither variable that is needed is exported, and most builds are stripped. Gives the first
 * address among Ruby's variables at which the words `fit`, or 0. */
static pv_address scan(struct candidate *candidate,
                       bool (*looks_right)(const struct pv_image *, const uint64_t *),
                       bool (*fits)(struct candidate *, pv_address, const uint64_t *))
{
    const struct pv_image *image = candidate->image;
    size_t tries = 0;
    for (const struct pv_segment *data = image->data; data < image->data + image->data_count;
         data++) {
        pv_address start = data->start & ~(pv_address)(sizeof(start) - 1);
        size_t count = PV_MIN(data->end - start, (uint64_t)SCANNED_SIZE_LIMIT) / sizeof(start);
        PV_AUTO_FREE uint64_t *words = pv_alloc(count + SYMBOLS_WORDS, sizeof(*words));
        count = pv_memory_read_some(image->process, start, words, count * sizeof(*words)) /
                sizeof(*words);
        for (size_t i = 0; i < count; i++)
            if (looks_right(image, &words[i]) && tries++ < SCAN_TRIES_LIMIT &&
                fits(candidate, start + i * sizeof(*words), &words[i]))
                return start + i * sizeof(*words);
    }
    return 0;
}

static bool looks_like_pointer(const struct pv_image *image, const uint64_t *words)
{
    return is_on_heap(image, *words);
}

static bool points_to_vm(struct candidate *candidate, pv_address address, const uint64_t *words)
{
    (void)address;
    const struct pv_ruby_layout *layout = &candidate->reader.reading.plan.layout;
    struct pv_process *process = candidate->image->process;
    pv_address thread = pv_memory_pointer(process, *words + layout->vm.main_thread);
    candidate->main_thread = thread;
    if (!is_on_heap(candidate->image, thread) ||
        pv_memory_pointer(process, thread + layout->thread.vm) != *words)
        return false;
    pv_address context = pv_memory_pointer(process, thread + layout->thread.context);
    return pv_memory_pointer(process, context + layout->context.thread) == thread;
}

static bool find_vm(struct candidate *candidate)
{
    struct pv_ruby_reading *reading = &candidate->reader.reading;
    /* Up to 3.2 it is exported. */
    pv_address address = find_variable(candidate, "ruby_current_vm_ptr")
                             ?: scan(candidate, looks_like_pointer, points_to_vm);
    reading->plan.vm_pointer = address;
    reading->vm = pv_memory_pointer(candidate->image->process, address);
    return points_to_vm(candidate, address, (const uint64_t[]){reading->vm});
}

static bool is_string(struct candidate *candidate, pv_address string, const char *wanted)
{
    PV_AUTO(pv_text) text = {0};
    return pv_ruby_reader_add_string(&candidate->reader, string, &text) &&
           strcmp(pv_text_string(&text), wanted) == 0;
}

static bool looks_like_symbols(const struct pv_image *image, const uint64_t *words)
{
    return words[0] >= FEWEST_SYMBOLS && words[0] <= UINT32_MAX && is_on_heap(image, words[1]) &&
           is_on_heap(image, words[2]);
}

static bool holds_symbols(struct candidate *candidate, pv_address address, const uint64_t *words)
{
    (void)words;
    struct pv_ruby_reading *reading = &candidate->reader.reading;
    pv_ruby_clear_failure(reading);
    reading->plan.symbols = address + (SYMBOLS_WORDS - 1) * sizeof(address);
    return is_string(candidate, pv_ruby_name_of_id(reading, '+'), "+");
}

/* The main Ractor is the first in its list, and so is its main thread. */
static bool find_lists(struct candidate *candidate)
{
    struct pv_ruby_reading *reading = &candidate->reader.reading;
    struct pv_ruby_layout *layout = &reading->plan.layout;
    pv_address ractor = pv_ruby_word(reading, candidate->main_thread + layout->thread.ractor);
    uint64_t link = pv_ruby_word(reading, reading->vm + layout->vm.ractors) - ractor;
    uint64_t threads = pv_ruby_word(reading, candidate->main_thread + PV_RUBY_PREVIOUS) - ractor;
    layout->ractor.link = (uint16_t)link;
    layout->ractor.threads = (uint16_t)threads;
    if (link >= RACTOR_SIZE_LIMIT || threads >= link)
        return false;
    pv_address holder = pv_ruby_word(reading, ractor + threads + layout->ractor.gvl_owner);
    return !holder || pv_ruby_word(reading, holder + layout->thread.ractor) == ractor;
}

static pv_address class_of(struct pv_ruby_reading *reading, pv_address object)
{
    return pv_ruby_open(reading, object) ? reading->copy[PV_RUBY_CLASS_WORD] : 0;
}

/* Object has its name among its variables, and its singleton class has Object. */
static void find_serials(struct candidate *candidate, pv_address object)
{
    struct pv_ruby_reading *reading = &candidate->reader.reading;
    struct pv_ruby_layout *layout = &reading->plan.layout;
    pv_address singleton = class_of(reading, object);
    for (unsigned serial = 1; serial < SERIAL_LIMIT && !pv_ruby_has_failed(reading) &&
                              !(layout->class.path_serial && layout->class.attached_serial);
         serial++) {
        reading->value = singleton;
        if (!layout->class.attached_serial && pv_ruby_class_member(reading, 0, serial) == object)
            layout->class.attached_serial = (uint16_t)serial;
        reading->value = object;
        pv_address value = pv_ruby_class_member(reading, 0, serial);
        if (!layout->class.path_serial && pv_ruby_open(reading, value) == PV_RUBY_STRING &&
            is_string(candidate, value, "Object"))
            layout->class.path_serial = (uint16_t)serial;
    }
}

static bool has_name(struct pv_ruby_reading *reading, pv_address class, const char *name)
{
    pv_ruby_begin_note(reading);
    pv_ruby_add_owner(reading, class);
    return reading->filled == strlen(name) && memcmp(reading->contents, name, reading->filled) == 0;
}

static bool names_classes(struct candidate *candidate)
{
    struct pv_ruby_reading *reading = &candidate->reader.reading;
    pv_address object = value_of(candidate, "rb_cObject");
    if (!reading->plan.layout.class.path)
        find_serials(candidate, object);
    return has_name(reading, class_of(reading, object), "Object") && reading->note.is_singleton;
}

/* The outermost frames hardly change, and the VM's own has code too. */
static bool names_code(struct candidate *candidate)
{
    struct pv_ruby_reading *reading = &candidate->reader.reading;
    size_t size = reading->plan.layout.frame.size;
    pv_ruby_identify_thread(reading, candidate->main_thread);
    pv_ruby_open_thread(reading, 0);
    pv_address end = reading->frames_end;
    for (size_t i = 1; i <= ROOT_FRAMES && end - i * size >= reading->first_frame && end; i++) {
        reading->next_frame = end - i * size;
        if (pv_ruby_next_frame(reading, 0) == PV_DONE)
            return false;
        if (reading->frame.iseq && reading->frame.pc) {
            reading->frame.kind = PV_RUBY_ISEQ;
            pv_ruby_name_site(reading, 0);
            break;
        }
    }
    return !pv_ruby_has_failed(reading);
}

/* Without it, threads have no names. */
static void find_thread_shift(struct candidate *candidate)
{
    struct pv_ruby_reading *reading = &candidate->reader.reading;
    __typeof__(reading->plan.layout.thread) *thread = &reading->plan.layout.thread;
    for (int shift = -THREAD_SHIFT_LIMIT; shift <= THREAD_SHIFT_LIMIT; shift += sizeof(uint64_t)) {
        pv_ruby_clear_failure(reading);
        pv_address group = pv_ruby_word(reading, candidate->main_thread + thread->group + shift);
        if (has_name(reading, class_of(reading, group), "ThreadGroup")) {
            thread->name += shift;
            thread->status += thread->status ? shift : 0;
            thread->blocking_region += shift;
            return;
        }
    }
    thread->name = thread->status = 0;
}

static enum pv_ruby_detection examine(struct candidate *candidate)
{
    struct pv_ruby_reading *reading = &candidate->reader.reading;
    /* It is among the last classes to be made. */
    if (!value_of(candidate, "rb_cComplex") || !find_vm(candidate))
        return PV_RUBY_NOT_RUNNING;
    pv_ruby_reader_take_snapshot(&candidate->reader, &candidate->prefetch);
    /* While the heap is compacted, parts of it cannot be read. */
    if (!find_lists(candidate) || !names_classes(candidate) || !names_code(candidate))
        return reading->has_fault ? PV_RUBY_NOT_RUNNING : PV_RUBY_UNKNOWN;
    if (!scan(candidate, looks_like_symbols, holds_symbols))
        return PV_RUBY_NOT_RUNNING;
    find_thread_shift(candidate);
    return PV_RUBY_FOUND;
}

enum pv_ruby_detection pv_ruby_detect(const struct pv_images *images, const struct pv_image *image,
                                      struct pv_ruby_found *found)
{
    PV_AUTO(candidate) candidate = {images, .image = image};
    *found = (struct pv_ruby_found){0};
    int32_t series[2];
    if (!PV_MEMORY_GET(image->process, pv_image_dynamic_symbol(image, "ruby_api_version"), &series))
        return PV_RUBY_NOT_RUNNING;
    pv_memory_read_some(image->process, pv_image_dynamic_symbol(image, "ruby_version"),
                        found->version, sizeof(found->version) - 1);
    const struct pv_ruby_layout *layout =
        pv_ruby_layout_of(series[0], series[1], uses_glibc(images));
    if (!layout)
        return PV_RUBY_UNKNOWN;
    struct pv_ruby_plan plan = {*layout, .image_start = image->first->start,
                                .image_size = image->end - image->first->start};
    pv_ruby_reader_init(&candidate.reader, image->process, &plan);
    enum pv_ruby_detection result = examine(&candidate);
    found->plan = candidate.reader.reading.plan;
    return result;
}
