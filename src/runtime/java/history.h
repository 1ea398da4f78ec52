/* Tells since when code that has just been read must have been at its address.
 *
 * A stack is unwound some time after it was copied. If code was known before that and is still
 * there, it is the code that ran. Code that is met for the first time may instead have taken the
 * place of that which ran, unless the VM has had no chance to free any in between. */
#pragma once

#include "runtime/java/vm.h"

struct pv_java_compile_mark {
    uint32_t id; /* a compilation with this id */
    int64_t at;  /* had ended by then; or 0 */
};

struct pv_java_history {
    pv_address counter; /* of collections; 0 if the collector does not count them all */
    bool has_sweeper;   /* which frees compiled code apart from any collection */
    uint64_t collections;
    int64_t read_at;
    int64_t quiet_since; /* no collection began between this and `read_at` */
    uint32_t newest_id;
    struct pv_java_compile_mark settled, recent;
};

void pv_java_history_init(struct pv_java_history *history, const struct pv_java_vm *vm);

/* Makes what it knows no older than `time`. */
void pv_java_history_update(struct pv_java_history *history, const struct pv_java_vm *vm,
                            int64_t time);

/* Each is for just after the reading, and gives the earliest time from which a stack that refers to
 * the address means what was read. A stub's `compile_id` is 0. */
int64_t pv_java_history_date_method(struct pv_java_history *history, const struct pv_java_vm *vm);
int64_t pv_java_history_date_code(struct pv_java_history *history, const struct pv_java_vm *vm,
                                  uint32_t compile_id);
