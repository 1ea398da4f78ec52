/* Enters the owner of what a thread waits for in the profile: as its sample's link, or in a dump
 * with the thread. */
#pragma once

#include "resolve/waits/queue.h"
#include "source/capture.h"

struct pv_resolver;

/* What the resolver keeps for each thread. */
struct pv_thread_ownership {
    /* As a waiter: its sample, from a capture that `awaits_owner` until PV_CAPTURE_AWAITED. */
    bool is_holding;
    struct pv_queued_sample held; /* with a reference to its unresolved stack */
    /* As an owner: the link to its stack with this serial number. */
    uint64_t serial;
    pv_link_id link;
};

/* Leaves the sample as it is if no owner is known. */
void pv_owners_link(struct pv_resolver *resolver, const struct pv_awaited *awaited,
                    struct pv_sample *sample);

/* For a PV_CAPTURE_AWAITED of a dump. */
void pv_owners_describe(struct pv_resolver *resolver, const struct pv_capture *capture);
