#include "runtime/java/java.h"

#include "runtime/java/hotspot.h"

static bool examine(const struct pv_image *image, struct pv_jit_host *host)
{
    struct pv_hotspot vm;
    if (!pv_hotspot_read(image, &vm))
        return false;
    pv_jit_host_entitle(host, "Java", vm.release);
    host->steering.framing = vm.preserves_frame_pointer ? PV_FRAMING_LINKED : PV_FRAMING_UNLINKED;
    return true;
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
    name->code = PV_JIT_CODE_JAVA;
    name->function = method;
}

const struct pv_jit_language pv_java_language = {
    .marker = PV_HOTSPOT_MARKER,
    .examine = examine,
    .tidy = tidy,
    .rewrites_map = true,
    .framing_remedy = "start java with -XX:+PreserveFramePointer",
    .map_remedy = "run 'jcmd PID Compiler.perfmap' once it has warmed up",
};
