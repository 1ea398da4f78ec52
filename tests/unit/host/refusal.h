/* Checks an error's cause and remedy. */
#pragma once

#include <string.h>

#include "base/error.h"
#include "unit.h"

/* Frees `error`. */
static inline void assert_refusal(struct pv_error *error, const char *cause, const char *remedy)
{
    ck_assert_ptr_nonnull(error);
    ck_assert_msg(strstr(error->message, cause), "'%s' is not in '%s'", cause, error->message);
    ck_assert_msg(strstr(error->remedy, remedy), "'%s' is not in '%s'", remedy, error->remedy);
    pv_error_free(error);
}
