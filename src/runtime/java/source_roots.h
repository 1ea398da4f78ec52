/* Says where a JVM's source may be. A class names only its package and its file. */
#pragma once

#include "target/process.h"

/* As pv_runtime_kind.list_source_roots, going by the process's command line. */
void pv_java_list_source_roots(struct pv_process *process, struct pv_text *roots);
