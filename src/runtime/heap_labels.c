#include "runtime/heap_labels.h"

#include <string.h>

#include "base/alloc.h"

void pv_heap_labels_init(struct pv_heap_labels *labels)
{
    *labels = (struct pv_heap_labels){0};
    pv_heap_labels_add_string(labels, "");
    pv_heap_labels_add(labels, (struct pv_heap_label){.style = PV_LABEL_PART});
    pv_heap_labels_add(labels, (struct pv_heap_label){.style = PV_LABEL_CONTENT});
    pv_heap_labels_printf(labels, PV_LABEL_ITEM, "[*]");
    pv_heap_labels_add(labels, (struct pv_heap_label){.style = PV_LABEL_INSIDE});
    pv_heap_labels_printf(labels, PV_LABEL_OPAQUE, "...");
}

void pv_heap_labels_release(struct pv_heap_labels *labels)
{
    pv_intern_release(&labels->strings);
    pv_intern_release(&labels->labels);
}

uint32_t pv_heap_labels_add_string(struct pv_heap_labels *labels, const char *string)
{
    return pv_intern_add(&labels->strings, string, strlen(string));
}

uint32_t pv_heap_labels_add(struct pv_heap_labels *labels, struct pv_heap_label label)
{
    return pv_intern_add(&labels->labels, &label, sizeof(label));
}

uint32_t pv_heap_labels_printf(struct pv_heap_labels *labels, enum pv_label_style style,
                               const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PV_AUTO_FREE char *text = pv_vsprintf(format, arguments);
    va_end(arguments);
    return pv_heap_labels_add(
        labels,
        (struct pv_heap_label){.style = style, .text = pv_heap_labels_add_string(labels, text)});
}
