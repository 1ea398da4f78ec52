/* The text of `dump --group`. */
#include "profile/analysis/groups.h"

#include "format/dump/text.h"

/* Each is shown by its first thread. */
void pv_dump_put_groups(const struct pv_dump_text *writer)
{
    PV_AUTO(pv_groups) groups;
    pv_groups_init(&groups, writer->profile);
    PV_EACH (group, &groups.list) {
        PV_AUTO(pv_text) title = {0};
        pv_groups_describe(&groups, group, writer->view, &title);
        pv_dump_put(writer, group == groups.list.items ? "" : "\n", PV_BOLD,
                    pv_text_string(&title));
        fputs(group->count == 1 ? ":\n" : ", such as:\n", writer->out);
        pv_dump_put_command(writer, "Process ",
                            writer->profile->threads.items[group->samples->thread].process);
        pv_dump_put_thread(writer, group->samples);
    }
}
