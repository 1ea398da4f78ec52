/* Passes what frames and closures refer to to the reader's visitor, under the names of their
 * variables. */
#pragma once

#include "runtime/cpython/heap/reader.h"

/* A frame as `layout.frame` describes it. One that a thread is running is left to the next. */
void pv_python_refer_from_frame(struct pv_object_reader *reader, pv_address frame);

/* The height of its value stack may not be known, so those references are not certain. Returns the
 * frame that called it. */
pv_address pv_python_refer_from_running_frame(struct pv_object_reader *reader, pv_address frame);

void pv_python_refer_from_frame_object(struct pv_object_reader *reader, pv_address object);
void pv_python_refer_from_generator(struct pv_object_reader *reader, pv_address generator);
void pv_python_refer_from_closure(struct pv_object_reader *reader, pv_address function);
