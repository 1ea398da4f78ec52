#include <fcntl.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "native/elf/elf_file.h"
#include "target/fs/files.h"
#include "tracee.h"
#include "unit.h"

enum {
    ROUNDS = 150,
    FLIPS = 6,
    CODE_SIZE = 48,
};

static uint64_t next_random(uint64_t *state)
{
    return pv_hash_word(pv_hash_word(++*state));
}

/* Aims at one section or table at a time, since most of a small file is padding. */
static void damage(const struct pv_elf *elf, uint8_t *bytes, size_t *size, uint64_t *seed)
{
    const Elf64_Shdr *section = &elf->sections.items[next_random(seed) % elf->sections.count];
    uint64_t start = section->sh_offset, length = section->sh_size;
    switch (next_random(seed) % 10) {
    case 0:
        *size = 1 + next_random(seed) % *size;
        return;
    case 1:
        start = 0;
        length = sizeof(Elf64_Ehdr) + elf->segments.count * sizeof(Elf64_Phdr);
        break;
    case 2:
        start = elf->header.e_shoff;
        length = elf->sections.count * sizeof(Elf64_Shdr);
        break;
    default:
        break;
    }
    for (int i = 0; length && i < FLIPS; i++)
        bytes[(start + next_random(seed) % length) % *size] = i % 2 ? 0xff : next_random(seed);
}

/* Unwinds from each address of some code, on a stack of such addresses, and names it. Returns how
 * many of them had a name. */
static size_t use_code(struct observer *observer, struct pv_module *module, pv_address start,
                       uint64_t first)
{
    PV_AUTO(pv_unwound) unwound = {0};
    uint64_t words[32];
    struct pv_stack_copy stack = {.start = PV_PAGE_SIZE, .bytes = words, .size = sizeof(words)};
    struct pv_registers registers = {0};
    pv_registers_set(&registers, PV_REGISTER_SP, stack.start);
    pv_registers_set(&registers, PV_REGISTER_FP, stack.start);
    uint64_t end = first + CODE_SIZE;
    for (uint64_t address = first; address < end; address++) {
        for (size_t i = 0; i < PV_COUNT(words); i++)
            words[i] = start + address - i;
        pv_registers_set(&registers, PV_REGISTER_PC, start + address);
        pv_unwind(observer->space, &registers, &stack, &unwound);
        pv_symbolizer_find(observer->names, module, address, PV_SYMBOLIZE_SOURCE);
    }
    size_t named = 0;
    for (uint64_t address = first; address < end; address++)
        named += observer_name(observer, module, address, PV_SYMBOLIZE_SOURCE)->count > 0;
    return named;
}

static size_t use_file(const char *path, size_t size, uint64_t first)
{
    PV_AUTO(observer) observer = {0};
    observer_begin(&observer, getpid());
    struct pv_module *module;
    void *start = observer_map(&observer, path, &module);
    pv_module_hold(module);
    size_t named = module ? use_code(&observer, module, (uintptr_t)start, first) : 0;
    pv_module_drop(module);
    munmap(start, size);
    return named;
}

static void survive_damage(const char *original, uint64_t first, uint64_t seed)
{
    PV_AUTO(scratch) scratch = {0};
    const char *path = scratch_path(&scratch, "damaged");
    PV_AUTO_PTR(pv_elf) elf = pv_elf_open(pv_files_open_on_host(original));
    PV_AUTO(pv_text) file = {0};
    int with_names = 0;
    for (int round = 0; round < ROUNDS; round++) {
        fixture_read(original, &file);
        size_t size = pv_text_length(&file);
        damage(elf, (uint8_t *)file.bytes.items, &size, &seed);
        unlink(path);
        fixture_write(path, file.bytes.items, size);
        with_names += use_file(path, size, first) > 0;
    }
    ck_assert_int_gt(with_names, ROUNDS / 2);
}

UNIT_TEST(test_damaged_files_do_no_harm_and_most_keep_some_names)
{
    uint64_t in_plugin = fixture_symbol(FIXTURE("first.so"), "local_function", NULL);
    survive_damage(FIXTURE("first.so"), in_plugin, 100000);
    survive_damage(FIXTURE("zlib.so"), in_plugin, 200000);
    survive_damage(FIXTURE("zstd.so"), in_plugin, 300000);
    survive_damage(FIXTURE("mini.so"), in_plugin, 400000);
    survive_damage(FIXTURE("shapes.so"), fixture_symbol(FIXTURE("shapes.so"), "_ZN6shapes.*", NULL),
                   500000);
    survive_damage(FIXTURE("debug_frame"), fixture_symbol(FIXTURE("debug_frame"), "middle", NULL),
                   600000);
}

static void assert_change_costs_only_its_names(const char *replacement)
{
    PV_AUTO(scratch) scratch = {0};
    const char *path = scratch_path(&scratch, "changing.so");
    fixture_copy(FIXTURE("first.so"), path);
    PV_AUTO(tracee) tracee = {0};
    TRACEE_START(&tracee, FIXTURE("pie"), path);
    assert_whole_stack(&tracee, "local_function first plugin_run run_plugin main ");
    fixture_copy(replacement, path);
    const struct pv_native_frame *frames = tracee.unwound.frames.items;
    struct observer *observer = &tracee.observer;
    ck_assert_uint_eq(
        observer_name(observer, frames[1].module, frames[1].address, PV_SYMBOLIZE_SOURCE)->count,
        0);
    ck_assert_str_eq(
        observer_name(observer, frames[4].module, frames[4].address, PV_SYMBOLIZE_SOURCE)->symbol,
        "main");
}

UNIT_TEST(test_file_that_is_emptied_or_rewritten_in_use_loses_only_its_own_names)
{
    assert_change_costs_only_its_names("/dev/null");
    assert_change_costs_only_its_names(FIXTURE("dwarf4.so"));
}
