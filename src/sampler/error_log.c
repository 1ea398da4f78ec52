#include "sampler/error_log.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"

/* Twenty lines at once, and then one a minute. */
#define LINE_PRICE (60 * PV_SECOND)
#define CREDIT (20 * LINE_PRICE)

void pv_error_log_add(struct pv_error_log *errors, const struct pv_error *error)
{
    int64_t now = pv_clock_now();
    if (errors->paid_until + LINE_PRICE > now + CREDIT) {
        if (errors->withheld++ == 0)
            pv_log_note("more processes cannot be read; from here on, one a minute is logged");
        return;
    }
    errors->paid_until = PV_MAX(errors->paid_until, now) + LINE_PRICE;
    if (errors->withheld)
        pv_log_note("%" PRIu64 " processes that cannot be read were not logged", errors->withheld);
    errors->withheld = 0;
    pv_log_note("%s%s%s", error->message, error->remedy ? "; " : "", error->remedy ?: "");
}
