#include "sampler/error_log.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"

/* Twenty lines at once, and then one a minute. */
#define LINE_PRICE (60 * PV_SECOND)
#define CREDIT (20 * LINE_PRICE)

void pv_error_log_add(struct pv_error_log *complaints, const struct pv_error *error)
{
    int64_t now = pv_clock_now();
    if (complaints->paid_until + LINE_PRICE > now + CREDIT) {
        if (complaints->withheld++ == 0)
            pv_log_note("more processes cannot be read; from here on, one a minute is logged");
        return;
    }
    complaints->paid_until = PV_MAX(complaints->paid_until, now) + LINE_PRICE;
    if (complaints->withheld)
        pv_log_note("%" PRIu64 " processes that cannot be read were not logged",
                    complaints->withheld);
    complaints->withheld = 0;
    pv_log_note("%s%s%s", error->message, error->remedy ? "; " : "", error->remedy ?: "");
}
