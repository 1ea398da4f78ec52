#include "profile/view/file_kind.h"

#include <fnmatch.h>

#include "base/text.h"

#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *const *const patterns[] = {
    [PV_FILE_PYTHON] = PATTERNS("*.py", "*.py[cw]", "<frozen *>", "<string>"),
    [PV_FILE_JAVA] = PATTERNS("*.java", "*.kt", "*.scala", "*.groovy", "*.clj"),
    [PV_FILE_JAVASCRIPT] = PATTERNS("*.js", "*.[cm]js", "*.ts"),
    [PV_FILE_RUBY] = PATTERNS("*.rb", "*.rake", "*.ru", "*.erb"),
    [PV_FILE_NATIVE_SOURCE] =
        PATTERNS("*.[chsSfF]", "*.cc", "*.hh", "*.[ch]pp", "*.[ch]xx", "*.tcc", "*.inc", "*.asm",
                 "*.[fF]9[05]", "*.pyx", "*.px[di]", "*.rs", "*.go", "*.cu"),
    [PV_FILE_LIBRARY] = PATTERNS("*.so", "*.so.[0-9]*", "\\[vdso]", "\\[jit]", "python",
                                 "python[23]", "python[23].[0-9]*"),
};

enum pv_file_kind pv_file_kind_of(const char *path)
{
    if (fnmatch(PV_NODE_LIBRARY_PATTERN, path, 0) == 0)
        return PV_FILE_JAVASCRIPT;
    if (fnmatch(PV_RUBY_LIBRARY_PATTERN, path, 0) == 0)
        return PV_FILE_RUBY;
    const char *name = pv_base_name(path);
    for (size_t kind = PV_FILE_PYTHON; kind < PV_COUNT(patterns); kind++)
        for (const char *const *pattern = patterns[kind]; *pattern; pattern++)
            if (fnmatch(*pattern, name, 0) == 0)
                return (enum pv_file_kind)kind;
    return PV_FILE_UNKNOWN;
}

enum pv_frame_kind pv_file_kind_of_frames(enum pv_file_kind kind)
{
    switch (kind) {
    case PV_FILE_PYTHON:
        return PV_FRAME_PYTHON;
    case PV_FILE_JAVA:
        return PV_FRAME_JAVA;
    case PV_FILE_JAVASCRIPT:
        return PV_FRAME_JAVASCRIPT;
    case PV_FILE_RUBY:
        return PV_FRAME_RUBY;
    default:
        return PV_FRAME_NATIVE;
    }
}
