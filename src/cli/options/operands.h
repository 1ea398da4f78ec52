/* Parses the operands of options: counts, pids, seconds and choices. Each error says what was
 * expected. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* A whole number from 1 to `limit`. */
PV_MUST_CHECK struct pv_error *pv_operand_count(const char *text, uint64_t limit, uint64_t *count);

/* Decimal, or hexadecimal after 0x. */
PV_MUST_CHECK struct pv_error *pv_operand_pid(const char *text, pid_t *pid);

/* A number of seconds above 0. */
PV_MUST_CHECK struct pv_error *pv_operand_seconds(const char *text, int64_t *nanoseconds);

/* The same, or 0. */
PV_MUST_CHECK struct pv_error *pv_operand_moment(const char *text, int64_t *nanoseconds);

/* One of `names`, in any letter case. */
PV_MUST_CHECK struct pv_error *pv_operand_choice(const char *text, const char *const *names,
                                                 size_t count, size_t *index);
