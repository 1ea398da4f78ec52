/* Finds CRuby's VM and symbols in a process, and confirms the layout of its version on it. */
#pragma once

#include "runtime/ruby/decode/reading.h"
#include "runtime/runtime.h"

#define PV_RUBY_MARKER "ruby_vm_destruct"

enum pv_ruby_detection {
    PV_RUBY_FOUND,
    PV_RUBY_NOT_RUNNING, /* or it could not be read just then */
    PV_RUBY_UNKNOWN,     /* its version is, or it is not laid out like that */
};

struct pv_ruby_found {
    char version[16];
    struct pv_ruby_plan plan;
};

/* `image` exports the marker. */
enum pv_ruby_detection pv_ruby_detect(const struct pv_images *images, const struct pv_image *image,
                                      struct pv_ruby_found *found);
