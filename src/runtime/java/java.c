#include "runtime/java/java.h"

#include "base/alloc.h"
#include "runtime/java/hotspot.h"

static struct pv_error *detect(struct pv_threads *threads, const struct pv_images *images,
                               const struct pv_image *image, struct pv_runtime **runtime)
{
    (void)threads, (void)images;
    struct pv_hotspot vm;
    if (!pv_hotspot_read(image, &vm))
        return pv_runtime_not_started(image, pv_java_runtime.name);
    *runtime = PV_NEW(struct pv_runtime);
    (*runtime)->kind = &pv_java_runtime;
    (*runtime)->hints.framing =
        vm.preserves_frame_pointer ? PV_FRAMING_LINKED : PV_FRAMING_UNLINKED;
    pv_runtime_entitle(*runtime, vm.release);
    return NULL;
}

/* A lambda's class has its address in its name, which would set one run apart from the next. */
static void drop_address(char *method)
{
    char *address = strstr(method, "/0x");
    const char *rest = address ? strchr(address, '.') : NULL;
    if (rest)
        memmove(address, rest, strlen(rest) + 1);
}

/* A method reads "TYPE CLASS.METHOD(TYPES)". Anything else is a stub. */
static void tidy(char *text, struct pv_jit_name *name)
{
    char *method = strchr(text, ' ');
    char *arguments = method ? strrchr(method, '(') : NULL;
    if (!arguments || text[strlen(text) - 1] != ')' ||
        !memchr(method, '.', (size_t)(arguments - method)))
        return;
    *arguments = 0;
    drop_address(++method);
    name->language = PV_LANGUAGE_JAVA;
    name->function = method;
}

static const struct pv_runtime_compiler compiler = {
    .tidy = tidy,
    .rewrites_map = true,
    .framing_remedy = "start java with -XX:+PreserveFramePointer",
    .map_remedy = "run 'jcmd PID Compiler.perfmap' once it has warmed up",
};

const struct pv_runtime_kind pv_java_runtime = {
    .name = "Java",
    .language = PV_LANGUAGE_JAVA,
    .marker = PV_HOTSPOT_MARKER,
    .detect = detect,
    .compiler = &compiler,
};
