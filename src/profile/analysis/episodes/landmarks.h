/* The functions of event loops and servers that give a stack its shape. */
#pragma once

#include "profile/model/profile.h"

enum pv_landmark {
    PV_LANDMARK_NONE,
    PV_LANDMARK_THREAD_START,
    PV_LANDMARK_DISPATCH,  /* runs one callback, or one step of a task */
    PV_LANDMARK_ITERATION, /* of a loop, which polls */
    PV_LANDMARK_RUNNER,    /* what native code calls from here is a callback, */
    PV_LANDMARK_SETUP,     /* unless it is one of these */
    PV_LANDMARK_HUB,       /* the greenlet in which gevent polls */
    PV_LANDMARK_GREENLET,  /* shows that its thread has such a hub */
    PV_LANDMARK_POOL,      /* all that it calls is off the loop */
    PV_LANDMARK_HANDLER,   /* is called once for a request */
    PV_LANDMARK_IDLE,      /* waits for work */
    PV_LANDMARK_IMPORT,    /* is called for each module, so it has no usual length */
};

/* For a frame that is not the user's code. */
enum pv_landmark pv_landmark_of(const struct pv_profile *profile, const struct pv_frame *frame);
