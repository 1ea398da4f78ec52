#include "format/pprof/labels.h"

#include "format/reader.h"
#include "profile/model/labels.h"

/* Labels that differ for each sample, such as times, would make the table as large as the file. */
enum {
    MOST_SETS = 100000
};

struct label {
    const char *key, *text;
    struct pv_label own; /* as the file has it */
    uint64_t number;     /* also where it is given as text */
};

struct meaning {
    struct pv_profile_process process;
    struct pv_profile_thread thread;
    struct pv_total total;
    struct pv_labels own;
    bool has_labels;
};

static struct pv_cursor cursor_of(const char *text)
{
    return pv_cursor_over(text, strlen(text));
}

static struct pv_error *read_text(struct pv_pprof_index *index, uint64_t number, pv_string_id *id,
                                  const char **text)
{
    PV_TRY(pv_pprof_index_string(index, number, id));
    *text = pv_profile_string(index->profile, *id);
    return pv_pprof_index_spend(index, strlen(*text));
}

static struct pv_error *read_label(struct pv_pprof_index *index, struct pv_cursor bytes,
                                   struct label *label)
{
    uint64_t numbers[PV_PPROF_LABEL_UNIT + 1];
    if (!pv_wire_numbers(bytes, numbers, PV_COUNT(numbers)))
        return pv_pprof_damage("a label is malformed");
    PV_TRY(read_text(index, numbers[PV_PPROF_LABEL_KEY], &label->own.key, &label->key));
    PV_TRY(read_text(index, numbers[PV_PPROF_LABEL_STRING], &label->own.text, &label->text));
    PV_TRY(pv_pprof_index_string(index, numbers[PV_PPROF_LABEL_UNIT], &label->own.unit));
    label->own.number = (int64_t)numbers[PV_PPROF_LABEL_NUMBER];
    struct pv_cursor digits = cursor_of(label->text);
    if (!pv_cursor_number(&digits, 10, &label->number) || digits.left)
        label->number = numbers[PV_PPROF_LABEL_NUMBER];
    return NULL;
}

/* Other tools part the words of a key with a space or a dot. */
static bool has_key(const struct label *label, const char *wanted)
{
    const char *key = label->key;
    for (; *key && *wanted; key++, wanted++)
        if (*key != *wanted && !(*wanted == '_' && (*key == ' ' || *key == '.')))
            return false;
    return *key == *wanted;
}

bool pv_pprof_labels_is_reserved(const char *key)
{
    static const char *const keys[] = {
        PV_PPROF_KEY_PID,
        PV_PPROF_KEY_PARENT,
        PV_PPROF_KEY_COMMAND,
        PV_PPROF_KEY_TID,
        "tid",
        PV_PPROF_KEY_THREAD_NAME,
        PV_PPROF_KEY_HOST,
        PV_PPROF_KEY_SERVICE,
        PV_PPROF_KEY_STATE,
        PV_PPROF_KEY_CATEGORY,
        PV_PPROF_KEY_LINK,
    };
    const struct label label = {.key = key};
    bool is_reserved = strncmp(key, PV_PPROF_KEY_ESCAPE, strlen(PV_PPROF_KEY_ESCAPE)) == 0;
    for (size_t i = 0; i < PV_COUNT(keys); i++)
        is_reserved |= has_key(&label, keys[i]);
    for (int tag = 0; tag < PV_TAG_COUNT; tag++)
        is_reserved |= has_key(&label, pv_tag_names[tag]);
    return is_reserved;
}

/* Other tools have states of their own. */
static bool is_our_state(const char *text)
{
    struct pv_cursor rest = cursor_of(text);
    return (pv_cursor_literal(&rest, "active") || pv_cursor_literal(&rest, "idle")) &&
           (!rest.left || pv_cursor_literal(&rest, "+"));
}

static uint16_t state_named(const char *text)
{
    struct pv_cursor rest = cursor_of(text);
    uint16_t state = pv_cursor_literal(&rest, "active") ? PV_SAMPLE_ACTIVE : 0;
    for (size_t i = 0; i < PV_COUNT(pv_pprof_states); i++)
        if (strstr(text, pv_pprof_states[i].suffix))
            state |= pv_pprof_states[i].bit;
    return state;
}

static pv_process_id parent_with(const struct pv_pprof_labels *labels, uint64_t pid)
{
    const uint64_t *parent = pid ? pv_map_find(&labels->parents, pid) : NULL;
    return parent ? (pv_process_id)*parent : PV_NO_PROCESS;
}

/* This and the next return false for a label that is none of their business. */
static bool apply_to_process(const struct pv_pprof_labels *labels, const struct label *label,
                             struct pv_profile_process *process)
{
    for (int tag = 0; tag < PV_TAG_COUNT; tag++) {
        if (has_key(label, pv_tag_names[tag])) {
            process->tags[tag] = label->own.text;
            return true;
        }
    }
    if (has_key(label, PV_PPROF_KEY_PID) && label->number <= INT32_MAX)
        process->pid = (int32_t)label->number;
    else if (has_key(label, PV_PPROF_KEY_PARENT))
        process->parent = parent_with(labels, label->number);
    else if (has_key(label, PV_PPROF_KEY_COMMAND))
        process->command = label->own.text;
    else
        return false;
    return true;
}

static bool apply(const struct pv_pprof_labels *labels, const struct label *label,
                  struct meaning *meaning)
{
    struct pv_run *run = &labels->index->profile->run;
    for (int category = 0; category < PV_CATEGORY_COUNT && has_key(label, PV_PPROF_KEY_CATEGORY);
         category++) {
        if (strcmp(label->text, pv_category_names[category]) == 0) {
            meaning->total.category = (uint16_t)category;
            return true;
        }
    }
    if (has_key(label, PV_PPROF_KEY_TID) || has_key(label, "tid"))
        pv_reader_set_thread_id(&meaning->thread, label->number);
    else if (has_key(label, PV_PPROF_KEY_THREAD_NAME))
        meaning->thread.name = label->own.text;
    else if (has_key(label, PV_PPROF_KEY_HOST))
        run->host = label->own.text;
    else if (has_key(label, PV_PPROF_KEY_SERVICE))
        run->service = label->own.text;
    else if (has_key(label, PV_PPROF_KEY_STATE) && is_our_state(label->text))
        meaning->total.state = state_named(label->text);
    else if (has_key(label, PV_PPROF_KEY_LINK))
        return meaning->total.link != 0;
    else
        return apply_to_process(labels, label, &meaning->process);
    return true;
}

static void keep(struct pv_pprof_labels *labels, struct label label, struct meaning *meaning)
{
    struct pv_cursor key = cursor_of(label.key);
    if (labels->is_pitvipers && pv_cursor_literal(&key, PV_PPROF_KEY_ESCAPE))
        label.own.key = pv_reader_string(labels->index->profile, key);
    labels->has_too_many |= !pv_labels_add(&meaning->own, label.own);
}

static struct pv_error *read_meaning(struct pv_pprof_labels *labels, struct pv_cursor fields,
                                     struct meaning *meaning)
{
    meaning->process.parent = PV_NO_PROCESS;
    for (struct pv_wire_field field; pv_wire_next(&fields, &field);) {
        if (field.number != PV_PPROF_SAMPLE_LABEL)
            continue;
        struct label label = {.key = "", .text = ""};
        PV_TRY(read_label(labels->index, field.bytes, &label));
        if (!apply(labels, &label, meaning))
            keep(labels, label, meaning);
        meaning->has_labels = true;
    }
    return NULL;
}

static pv_thread_id thread_of(struct pv_pprof_labels *labels, struct meaning *meaning)
{
    meaning->thread.process = pv_dedup_process(&labels->dedup, meaning->process);
    return pv_dedup_thread(&labels->dedup, meaning->thread);
}

static struct pv_error *read_link(struct pv_pprof_labels *labels, struct pv_cursor fields,
                                  pv_link_id *id)
{
    struct meaning meaning = {0};
    PV_TRY(read_meaning(labels, fields, &meaning));
    for (struct pv_wire_field field; pv_wire_next(&fields, &field);)
        if (field.number == PV_PPROF_SAMPLE_LOCATIONS)
            PV_TRY(pv_pprof_frames_add(labels->frames, field.bytes));
    if (fields.left)
        return pv_pprof_damage("a linked stack is malformed");
    struct pv_link link = {meaning.has_labels ? thread_of(labels, &meaning) : PV_NO_THREAD,
                           pv_pprof_frames_take_stack(labels->frames)};
    *id = pv_profile_add_link(labels->index->profile, link);
    return pv_reader_check_limits(labels->index->profile);
}

static struct pv_error *read_set(struct pv_pprof_labels *labels, struct pv_cursor fields,
                                 struct pv_total *total)
{
    struct meaning meaning = {0};
    struct pv_cursor rest = fields;
    for (struct pv_wire_field field; pv_wire_next(&rest, &field);)
        if (field.number == PV_PPROF_SAMPLE_LINK && labels->is_pitvipers)
            PV_TRY(read_link(labels, field.bytes, &meaning.total.link));
    PV_TRY(read_meaning(labels, fields, &meaning));
    *total = meaning.total;
    total->thread = thread_of(labels, &meaning);
    total->labels = pv_labels_intern(labels->index->profile, &meaning.own);
    return NULL;
}

struct pv_error *pv_pprof_labels_read(struct pv_pprof_labels *labels, struct pv_cursor fields,
                                      struct pv_total *total)
{
    if (labels->meanings.count == MOST_SETS) {
        pv_intern_release(&labels->sets);
        labels->meanings.count = 0;
    }
    uint32_t set = pv_intern_add(&labels->sets, fields.next, fields.left);
    if (set < labels->meanings.count) {
        *total = labels->meanings.items[set];
        return NULL;
    }
    PV_TRY(read_set(labels, fields, total));
    PV_PUSH(&labels->meanings, *total);
    return NULL;
}

static void read_parent(struct pv_pprof_labels *labels, struct pv_cursor text)
{
    uint64_t pid, parent;
    if (!pv_cursor_number(&text, 10, &pid) || pid > INT32_MAX ||
        !pv_cursor_number(&text, 10, &parent) || !pv_cursor_literal(&text, " "))
        return;
    struct pv_profile_process process = {.pid = (int32_t)pid};
    process.parent = parent_with(labels, parent);
    process.command = pv_reader_string(labels->index->profile, text);
    *pv_map_slot(&labels->parents, pid) = pv_dedup_process(&labels->dedup, process);
}

static bool read_counter(struct pv_cursor text, const char *key, uint64_t *counter)
{
    return pv_cursor_literal(&text, key) && pv_cursor_literal(&text, "=") &&
           pv_cursor_number(&text, 10, counter);
}

static void read_fact(struct pv_pprof_labels *labels, struct pv_cursor text)
{
    struct pv_profile *profile = labels->index->profile;
    struct pv_run *run = &profile->run;
    labels->is_pitvipers = true;
    if (pv_cursor_literal(&text, "command="))
        run->command = pv_reader_string(profile, text);
    else if (pv_cursor_literal(&text, "engine="))
        run->engine = pv_reader_string(profile, text);
    else if (pv_cursor_literal(&text, "parent="))
        read_parent(labels, text);
    else if (pv_cursor_literal(&text, "complete"))
        run->is_complete = true;
    else if (!read_counter(text, "ticks", &run->ticks))
        for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
            read_counter(text, pv_loss_causes[loss].key, &run->losses[loss]);
}

struct pv_error *pv_pprof_labels_read_comments(struct pv_pprof_labels *labels)
{
    PV_EACH (number, &labels->index->comments) {
        pv_string_id id;
        const char *comment = "";
        PV_TRY(read_text(labels->index, *number, &id, &comment));
        struct pv_cursor text = cursor_of(comment);
        if (pv_cursor_literal(&text, PV_PPROF_FACT))
            read_fact(labels, text);
    }
    return NULL;
}

void pv_pprof_labels_release(struct pv_pprof_labels *labels)
{
    pv_dedup_release(&labels->dedup);
    pv_map_release(&labels->parents);
    pv_intern_release(&labels->sets);
    PV_ARRAY_RELEASE(&labels->meanings);
}
