#include "native/regions.h"

void pv_regions_release(struct pv_regions *regions)
{
    PV_EACH (region, &regions->list)
        pv_module_drop(region->module);
    PV_ARRAY_RELEASE(&regions->list);
    pv_text_release(&regions->paths);
}

struct pv_region *pv_regions_find(const struct pv_regions *regions, pv_address address)
{
    size_t count = PV_COUNT_UP_TO(&regions->list, mapping.start, address);
    struct pv_region *region = count ? &regions->list.items[count - 1] : NULL;
    return region && address < region->mapping.end ? region : NULL;
}

static bool is_same_file(const struct pv_mapping *a, const struct pv_mapping *b)
{
    return a && b && a->inode && a->inode == b->inode && a->device == b->device;
}

void pv_regions_list(struct pv_regions *regions, struct pv_mappings *mappings,
                     const struct pv_process *process)
{
    const struct pv_mapping *program = pv_mappings_find(mappings, process->program_headers);
    const struct pv_mapping *first = NULL;
    PV_EACH (mapping, &mappings->list) {
        /* lld puts several segments in a small file's first page, so each is at offset 0. */
        bool continues = is_same_file(first, mapping) && mapping[-1].end == mapping->start &&
                         mapping[-1].offset == 0 && !mapping[-1].writable;
        if (mapping->inode && mapping->offset == 0 && !continues)
            first = mapping;
        if (!mapping->executable)
            continue;
        struct pv_region region = {.mapping = *mapping};
        if (strcmp(mapping->path, "[vdso]") == 0) {
            region.header = mapping->start;
            region.is_permanent = true;
        } else if (first && is_same_file(first, mapping)) {
            region.header = first->start;
            region.is_permanent = first == program;
        }
        PV_PUSH(&regions->list, region);
    }
    regions->paths = mappings->file;
    mappings->file = (struct pv_text){0};
}

bool pv_regions_inherit(struct pv_regions *fresh, struct pv_regions *old)
{
    bool has_new = false;
    PV_EACH (region, &fresh->list) {
        const struct pv_mapping *now = &region->mapping;
        struct pv_region *before = pv_regions_find(old, now->start);
        if (!before || before->mapping.start != now->start || before->mapping.end != now->end ||
            before->mapping.offset != now->offset || before->mapping.inode != now->inode ||
            before->mapping.device != now->device) {
            has_new = true;
        } else if (before->module) {
            region->module = PV_TAKE(before->module);
            region->bias = before->bias;
            region->is_bound = true;
        }
    }
    return has_new;
}
