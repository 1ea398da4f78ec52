#include "base/alloc.h"
#include "base/clock.h"
#include "doctor/checks.h"
#include "host/access.h"
#include "host/container.h"
#include "native/address_space.h"
#include "native/symbolize/module_symbolizer.h"
#include "source/target.h"

static void pass_interpreter(struct pv_findings *findings, const char *title, pv_address code,
                             const struct pv_mappings *mappings)
{
    struct pv_finding *finding = pv_findings_pass(findings, "interpreter", "%s", title);
    const struct pv_mapping *mapping = pv_mappings_find(mappings, code);
    if (mapping)
        PV_PUSH(&finding->files, pv_strdup(mapping->path));
}

static void check_compiler(struct pv_findings *findings, struct pv_target *target)
{
    struct pv_error *lack = pv_jit_lack(target->jit);
    if (lack)
        pv_findings_fault(findings, "jit", PV_VERDICT_LIMITED, lack);
}

static void check_runtimes(struct pv_findings *findings, struct pv_target *target,
                           const struct pv_mappings *mappings)
{
    pv_threads_update(&target->threads);
    pv_target_detect(target, pv_clock_now());
    if (!target->runtimes.count)
        pv_findings_fault(findings, "interpreter", PV_VERDICT_FAILED,
                          PV_TAKE(target->no_runtime)
                              ?: pv_process_not_listed(target->process->pid));
    PV_EACH (runtime, &target->runtimes) {
        pass_interpreter(findings, (*runtime)->title, (*runtime)->code, mappings);
        if ((*runtime)->layout_source)
            pv_findings_pass(findings, "layout", "from %s", (*runtime)->layout_source);
        if ((*runtime)->kind->compiler)
            check_compiler(findings, target);
    }
}

static void check_container(struct pv_findings *findings, struct pv_process *process)
{
    static const char *const kinds[] = {"cgroup", "ipc", "mnt", "net", "pid", "user", "uts"};
    struct pv_container_id id = pv_container_id_of(process);
    pv_findings_pass(findings, "container", "%s", *id.text ? id.text : "no id in its cgroup");

    PV_AUTO(pv_text) own = {0};
    for (size_t i = 0; i < PV_COUNT(kinds); i++)
        if (pv_container_has_own_namespace(process, kinds[i]))
            pv_text_printf(&own, "%s%s", pv_text_length(&own) ? ", " : "its own: ", kinds[i]);
    pv_findings_pass(findings, "namespaces", "%s",
                     pv_text_length(&own) ? pv_text_string(&own) : "the same as pitviper's");
}

/* The files of code in a process. */
struct code_files {
    struct pv_map seen; /* by module id */
    PV_ARRAY(const char *) stripped;
};

static void code_files_release(struct code_files *files)
{
    pv_map_release(&files->seen);
    PV_ARRAY_RELEASE(&files->stripped);
}

static void add_mapping(struct code_files *files, struct pv_address_space *space,
                        const struct pv_mapping *mapping)
{
    uint64_t within;
    struct pv_module *module = pv_address_space_locate(space, mapping->start, &within);
    if (!module || (*pv_map_slot(&files->seen, pv_module_id(module)))++)
        return;
    struct pv_module_symbolizer *namer = pv_module_symbolizer_new(module);
    if (!pv_module_symbolizer_has_all_symbols(namer))
        PV_PUSH(&files->stripped, mapping->path);
    pv_module_symbolizer_free(namer);
}

static void report_symbols(struct pv_findings *findings, const struct code_files *files)
{
    if (files->stripped.count == 0) {
        pv_findings_pass(findings, "symbols", "all %zu files of code have symbols",
                         files->seen.count);
        return;
    }
    struct pv_error *error = pv_error_remedy(
        pv_error_new(PV_ABSENT, "in %zu of %zu files of code, only exported functions have names",
                     files->stripped.count, files->seen.count),
        "for --native, install their debug symbols, or run 'debuginfod-find debuginfo FILE'");
    struct pv_finding *finding = pv_findings_fault(findings, "symbols", PV_VERDICT_LIMITED, error);
    PV_EACH (path, &files->stripped)
        PV_PUSH(&finding->files, pv_strdup(*path));
}

static void check_symbols(struct pv_findings *findings, struct pv_process *process,
                          const struct pv_mappings *mappings)
{
    PV_AUTO_PTR(pv_modules) modules = pv_modules_new();
    PV_AUTO_PTR(pv_address_space) space = pv_address_space_new(modules, process);
    PV_AUTO(code_files) files = {0};
    pv_address_space_expire(space);
    PV_EACH (mapping, &mappings->list)
        if (mapping->executable && mapping->inode)
            add_mapping(&files, space, mapping);
    report_symbols(findings, &files);
}

static struct pv_error *examine(struct pv_findings *findings, struct pv_target *target)
{
    struct pv_process *process = target->process;
    PV_AUTO(pv_mappings) mappings = {0};
    PV_TRY(pv_mappings_read(&mappings, process));
    PV_AUTO(pv_text) command = {0};
    pv_process_command(process, &command);
    pv_findings_pass(findings, "process", "%d: %s", process->pid, pv_text_string(&command));
    check_runtimes(findings, target, &mappings);
    check_container(findings, process);
    check_symbols(findings, process, &mappings);
    return NULL;
}

void pv_check_process(struct pv_findings *findings, pid_t pid)
{
    PV_AUTO(pv_target_context) context = {0};
    PV_AUTO_PTR(pv_target) target = NULL;
    struct pv_error *error = pv_target_open(&context, pid, PV_NATIVE_FOR_COMPILERS, &target)
                                 ?: examine(findings, target);
    if (error)
        pv_findings_fault(findings, "process", PV_VERDICT_FAILED, error);
}
