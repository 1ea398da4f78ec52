/* The memory of a process, as the few words of it that matter. The rest of each mapping
 * reads as zeros. An input is a head, the text of /proc/PID/maps, and then words. */
#pragma once

#include "base/map.h"
#include "saved_process.h"

struct fuzz_image_head {
    uint8_t is_moving, is_dumped; /* each in its lowest bit */
    uint16_t maps_size;
    uint32_t value_size;
    pv_address program_headers, stack_start;
    struct {
        uint64_t tid; /* 0 if there is none */
        pv_address sp;
    } threads[4];
};

struct fuzz_word {
    uint64_t address : 48;
    uint64_t delay : 16; /* it is written after so many reads, as by a thread that runs on */
    uint64_t value;
};

struct fuzz_image {
    struct fuzz_image_head head;
    struct pv_core *core;
    struct pv_map pages;
    PV_ARRAY(struct fuzz_word) delayed;
    uint64_t reads;
    struct pv_process *original; /* if set, a page that is missing is fetched from it */
};

/* There is one image at a time. */
void fuzz_image_load(struct fuzz_image *image, struct pv_cursor input);
void fuzz_image_set_mappings(struct fuzz_image *image, struct pv_cursor maps);
void fuzz_image_release(struct fuzz_image *image);

/* As LLVMFuzzerCustomMutator(), for a target that makes about so many `reads` of an image. */
size_t fuzz_image_mutate(uint8_t *bytes, size_t size, size_t room, unsigned seed, unsigned reads);
