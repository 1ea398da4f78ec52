#include "target/fs/zip.h"

#include <limits.h>
#include <minizip/unzip.h>
#include <string.h>

#include "base/alloc.h"
#include "base/array.h"
#include "base/hash.h"
#include "base/map.h"

enum {
    MEMBER_LIMIT = 1 << 18, /* far more than an application has files */
    BLOCK_SIZE = 16 << 10,  /* minizip asks for its headers a byte at a time */
    /* What one listing, or the unpacking of one member, may read. Deflate's blocks can be empty. */
    LISTING_LIMIT = 128 << 20,
    PACKED_LIMIT = 4 << 20,
};

struct pv_zip {
    struct pv_file file;
    uint64_t position, budget;
    uint64_t block_start;
    size_t block_size;
    uint8_t block[BLOCK_SIZE];

    unzFile archive;
    PV_ARRAY(unz64_file_pos) members;
    struct pv_map by_name; /* from its hash to an index */
};

static void *open_stream(void *zip, const void *name, int mode)
{
    (void)name, (void)mode;
    return zip;
}

static bool load_block(struct pv_zip *zip)
{
    if (zip->position - zip->block_start < zip->block_size)
        return true;
    if (zip->budget < BLOCK_SIZE)
        return false;
    zip->budget -= BLOCK_SIZE;
    zip->block_start = zip->position;
    zip->block_size = pv_file_read(&zip->file, zip->position, zip->block, BLOCK_SIZE);
    return zip->block_size != 0;
}

static uLong read_stream(void *context, void *stream, void *out, uLong size)
{
    (void)stream;
    struct pv_zip *zip = context;
    uLong done = 0;
    while (done < size && load_block(zip)) {
        size_t offset = zip->position - zip->block_start;
        size_t count = PV_MIN(zip->block_size - offset, size - done);
        memcpy((uint8_t *)out + done, zip->block + offset, count);
        zip->position += count;
        done += count;
    }
    return done;
}

static ZPOS64_T tell_stream(void *zip, void *stream)
{
    (void)stream;
    return ((const struct pv_zip *)zip)->position;
}

static long seek_stream(void *context, void *stream, ZPOS64_T offset, int origin)
{
    (void)stream;
    struct pv_zip *zip = context;
    if (origin == ZLIB_FILEFUNC_SEEK_END)
        offset += (uint64_t)zip->file.stat.st_size;
    else if (origin == ZLIB_FILEFUNC_SEEK_CUR)
        offset += zip->position;
    zip->position = offset;
    return 0;
}

static int do_nothing(void *zip, void *stream)
{
    (void)zip, (void)stream;
    return 0;
}

static bool describe_current(struct pv_zip *zip, unz_file_info64 *info, char name[PATH_MAX])
{
    return unzGetCurrentFileInfo64(zip->archive, info, name, PATH_MAX, NULL, 0, NULL, 0) ==
               UNZ_OK &&
           info->size_filename < PATH_MAX;
}

static uint64_t key_of(const char *name)
{
    return pv_hash_bytes(name, strlen(name), pv_hash_secret());
}

/* Of two members with one name the later wins, as it does in zipimport. */
static void list_members(struct pv_zip *zip)
{
    int status = unzGoToFirstFile(zip->archive);
    for (size_t i = 0; i < MEMBER_LIMIT && status == UNZ_OK; i++) {
        char name[PATH_MAX];
        unz_file_info64 info;
        unz64_file_pos place;
        if (describe_current(zip, &info, name) && unzGetFilePos64(zip->archive, &place) == UNZ_OK) {
            *pv_map_slot(&zip->by_name, key_of(name)) = zip->members.count;
            PV_PUSH(&zip->members, place);
        }
        status = unzGoToNextFile(zip->archive);
    }
}

struct pv_zip *pv_zip_open(struct pv_file file)
{
    struct pv_zip *zip = PV_NEW(struct pv_zip);
    zip->file = file;
    zip->budget = LISTING_LIMIT;
    zlib_filefunc64_def calls = {
        .zopen64_file = open_stream,
        .zread_file = read_stream,
        .ztell64_file = tell_stream,
        .zseek64_file = seek_stream,
        .zclose_file = do_nothing,
        .zerror_file = do_nothing,
        .opaque = zip,
    };
    zip->archive = unzOpen2_64("", &calls);
    if (!zip->archive) {
        pv_zip_free(zip);
        return NULL;
    }
    list_members(zip);
    return zip;
}

uint64_t pv_zip_find(struct pv_zip *zip, const char *name)
{
    zip->budget = PACKED_LIMIT;
    const uint64_t *index = pv_map_find(&zip->by_name, key_of(name));
    char found[PATH_MAX];
    unz_file_info64 info;
    return index && unzGoToFilePos64(zip->archive, &zip->members.items[*index]) == UNZ_OK &&
                   describe_current(zip, &info, found) && strcmp(found, name) == 0
               ? info.uncompressed_size
               : 0;
}

bool pv_zip_read(struct pv_zip *zip, void *out, size_t size)
{
    if (size > INT_MAX || unzOpenCurrentFile(zip->archive) != UNZ_OK)
        return false;
    bool is_whole = unzReadCurrentFile(zip->archive, out, (unsigned)size) == (int)size &&
                    unzeof(zip->archive) == 1;
    return unzCloseCurrentFile(zip->archive) == UNZ_OK && is_whole;
}

void pv_zip_free(struct pv_zip *zip)
{
    if (!zip)
        return;
    if (zip->archive)
        unzClose(zip->archive);
    pv_file_release(&zip->file);
    PV_ARRAY_RELEASE(&zip->members);
    pv_map_release(&zip->by_name);
    free(zip);
}
