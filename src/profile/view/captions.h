/* A caption is the text shown for a frame, thread or process, such as "main (app.py:3)". It
 * depends on the view: with -F, all lines of a function read alike. Equal captions share one id,
 * which is how outputs merge frames. Ids count up from 0 as captions are first asked for. */
#pragma once

#include "base/text.h"
#include "profile/model/profile.h"
#include "profile/view/origin.h"
#include "profile/view/view.h"

typedef uint32_t pv_caption_id;

/* The strings stay in place until the table's release. */
struct pv_caption {
    const char *text;  /* "name (place:line)", escaped */
    size_t name_size;  /* of the name within `text` */
    const char *name;  /* not escaped */
    const char *place; /* not escaped; may be empty */
    int32_t line;      /* 0 if there is none */
    enum pv_origin origin;
};

/* A stack as it is shown, root first. */
struct pv_path {
    PV_ARRAY(pv_caption_id) captions;
};

struct pv_captions {
    const struct pv_profile *profile;
    struct pv_view view;
    enum pv_escape escape;
    PV_ARRAY(struct pv_caption) all; /* by id */
    struct pv_intern texts;
    struct pv_intern names;           /* those that the profile does not hold */
    PV_ARRAY(pv_caption_id) by_frame; /* 1 + its caption, or 0; asked for at each node of a tree */
    struct pv_map by_thread, by_process;
};

/* The profile must outlive the table. */
void pv_captions_init(struct pv_captions *captions, const struct pv_profile *profile,
                      const struct pv_view *view, enum pv_escape escape);
void pv_captions_release(struct pv_captions *captions);

pv_caption_id pv_captions_of_frame(struct pv_captions *captions, pv_frame_id id);

/* A caption that stands for nothing in the profile. */
pv_caption_id pv_captions_of_name(struct pv_captions *captions, const char *name,
                                  enum pv_origin origin);

/* Replaces `path` with the processes and the thread, if the view shows them, then the stack. */
void pv_captions_trace(struct pv_captions *captions, pv_thread_id thread, pv_stack_id stack,
                       struct pv_path *path);

/* Appends a stack as one text of about `limit` bytes at most, for a format that has only a label
 * for it: "root;...;leaf", less as much of the root as it takes. */
void pv_captions_join(struct pv_captions *captions, pv_stack_id stack, size_t limit,
                      struct pv_text *text);

void pv_path_release(struct pv_path *path);

/* Valid until another caption is added. */
static inline const struct pv_caption *pv_captions_get(const struct pv_captions *captions,
                                                       pv_caption_id id)
{
    return &captions->all.items[id];
}
