/* Has surveys pass their caches of pages on. To make those anew would be most of an input's time.
 */
#include "fuzz.h"
#include "target/memory/validated_read.h"

FUZZ_STAND_IN(pv_validated_begin);
FUZZ_STAND_IN(pv_validated_release);

static PV_ARRAY(struct pv_validated_reader) spares;

void __wrap_pv_validated_begin(struct pv_validated_reader *reader, struct pv_process *process)
{
    if (!reader->pages && spares.count)
        *reader = spares.items[--spares.count];
    __real_pv_validated_begin(reader, process);
}

void __wrap_pv_validated_release(struct pv_validated_reader *reader)
{
    if (reader->pages)
        PV_PUSH(&spares, (struct pv_validated_reader){.pages = PV_TAKE(reader->pages),
                                                      .epoch = reader->epoch});
    __real_pv_validated_release(reader);
}
