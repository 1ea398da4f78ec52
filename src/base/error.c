#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"

#define FORMATTED(format)                                                                          \
    ({                                                                                             \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        char *formatted = pv_vsprintf(format, arguments);                                          \
        va_end(arguments);                                                                         \
        formatted;                                                                                 \
    })

static enum pv_status status_of(int number)
{
    switch (number) {
    case EPERM:
    case EACCES:
        return PV_DENIED;
    case ESRCH:
        return PV_GONE;
    case ENOENT:
        return PV_ABSENT;
    default:
        return PV_FAILED;
    }
}

struct pv_error *pv_error_new(enum pv_status status, const char *format, ...)
{
    struct pv_error *error = PV_NEW(struct pv_error);
    error->status = status;
    error->message = FORMATTED(format);
    return error;
}

struct pv_error *pv_error_errno(int number, const char *format, ...)
{
    PV_AUTO_FREE char *what = FORMATTED(format);
    return pv_error_new(status_of(number), "%s: %s", what, strerror(number));
}

struct pv_error *pv_error_remedy(struct pv_error *error, const char *format, ...)
{
    char *old = error->remedy; /* which the new one may quote */
    error->remedy = FORMATTED(format);
    free(old);
    return error;
}

struct pv_error *pv_error_context(struct pv_error *error, const char *format, ...)
{
    PV_AUTO_FREE char *context = FORMATTED(format);
    PV_AUTO_FREE char *cause = error->message;
    error->message = pv_sprintf("%s: %s", context, cause);
    return error;
}

void pv_error_free(struct pv_error *error)
{
    if (!error)
        return;
    free(error->message);
    free(error->remedy);
    free(error);
}
