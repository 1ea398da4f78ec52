#include "runtime/libc/pthreads.h"

const uint32_t pv_pthreads_usual_tid_offsets[] = {
    208, /* glibc */
    32,  /* musl 1.2.2 and later */
    56,  /* earlier musl */
    0,
};
