/* Zip archives. An input is one, in which the seeds' members are sought. */
#include "target/fs/zip.h"
#include "base/alloc.h"
#include "fuzz.h"

enum {
    LARGEST_MEMBER = 1 << 20
};

static bool reads(struct pv_zip *zip, const char *name)
{
    uint64_t size = pv_zip_find(zip, name);
    if (!size || size > LARGEST_MEMBER)
        return false;
    PV_AUTO_FREE char *text = pv_alloc(size, 1);
    return pv_zip_read(zip, text, size);
}

bool fuzz_one(struct pv_cursor input)
{
    PV_AUTO(fuzz_file) written = fuzz_file_of(input);
    struct pv_zip *zip = pv_zip_open(pv_file_open_found(written.fd));
    if (!zip)
        return false;
    bool has_main = reads(zip, "__main__.py");
    bool has_module = reads(zip, "package/module.py");
    pv_zip_free(zip);
    return has_main && has_module;
}
