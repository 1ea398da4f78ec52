#include "profile/view/slice.h"

#include "base/alloc.h"

void pv_slice_init(struct pv_slice *slice, const struct pv_hot_lines *hot, enum pv_hot_part part)
{
    const struct pv_profile *whole = hot->blame.profile;
    *slice = (struct pv_slice){.profile = *whole};
    size_t count = 0;
    PV_EACH (total, &whole->totals)
        count += pv_hot_lines_part(hot, total) == part;
    if (count == whole->totals.count)
        return;
    struct pv_profile *profile = &slice->profile;
    profile->totals.items = slice->own_totals = pv_alloc(count, sizeof(struct pv_total));
    /* Stored values go by the index of a total. One that is shown is never divided. */
    profile->totals.count = profile->values.count = profile->run.samples = 0;
    PV_EACH (total, &whole->totals) {
        if (pv_hot_lines_part(hot, total) == part) {
            profile->totals.items[profile->totals.count++] = *total;
            profile->run.samples += total->count;
        }
    }
}

void pv_slice_release(struct pv_slice *slice)
{
    free(slice->own_totals);
}
