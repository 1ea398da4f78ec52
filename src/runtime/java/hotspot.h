/* Reads a HotSpot VM through the tables in which it describes its own structures to debuggers. */
#pragma once

#include "native/elf/image.h"

#define PV_HOTSPOT_MARKER "gHotSpotVMStructs"

struct pv_hotspot {
    char release[32]; /* such as "17.0.15+6"; untrusted, and may be empty */
    bool preserves_frame_pointer;
};

/* False until the VM has read its flags and made its heap. */
PV_MUST_CHECK bool pv_hotspot_read(const struct pv_image *image, struct pv_hotspot *vm);
