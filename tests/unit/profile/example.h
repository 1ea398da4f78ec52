/* Small profiles for tests, and what a writer makes of them. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/clock.h"
#include "profile/model/profile.h"
#include "profile/view/view.h"

#define EXAMPLE_PERIOD (10 * PV_MILLISECOND)
#define HOSTILE_NAME "</script>]]>;\n\x1b[2J\"\\\xff蛇"

/* Process 10 has the threads 10, "MainThread", and 11. Its child 20 has the thread 20. */
enum {
    MAIN_THREAD,
    NAMELESS_THREAD,
    CHILD_THREAD,
};

/* A timeline at 100 Hz in CPU mode, with those threads and no samples. */
void example_init(struct pv_profile *profile);

/* A frame in /srv/app.py, of a function that starts on line 1. */
struct pv_frame example_frame(struct pv_profile *profile, const char *name, int32_t line);

pv_stack_id example_call(struct pv_profile *profile, pv_stack_id caller, struct pv_frame frame);

/* From the root, such as "main:3 work:7 [truncated]". */
pv_stack_id example_stack(struct pv_profile *profile, const char *frames);

/* Adds `count` ticks, in each of which only `thread` is sampled. */
void example_run(struct pv_profile *profile, pv_thread_id thread, pv_stack_id stack, int count);

typedef void example_writer(FILE *, const struct pv_profile *, const struct pv_view *);

/* The caller frees the result. */
char *example_text(example_writer *write, const struct pv_profile *profile, struct pv_view view);

/* Fails the test unless the output is JSON in valid UTF-8. */
json_t *example_json(example_writer *write, const struct pv_profile *profile, struct pv_view view);

/* In `expected`, single quotes stand for double ones. */
void assert_json(const json_t *actual, const char *expected);

#define assert_contains(text, part)                                                                \
    ck_assert_msg(strstr(text, part), "no '%s' in %.900s", part, text)
#define assert_lacks(text, part) ck_assert_msg(!strstr(text, part), "'%s' in %.900s", part, text)
