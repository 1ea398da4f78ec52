#include "runtime/node/layout.h"

#include <stdio.h>

#include "runtime/node/heap.h"
#include "target/memory/memory.h"

#define MAJOR "_ZN2v88internal7Version6major_E"
#define MINOR "_ZN2v88internal7Version6minor_E"

#define AT(member) offsetof(struct pv_node_layout, member)

/* Those fields that have a symbol in some versions only are given here for the others. */
static const struct version {
    int32_t major, minor;
    struct pv_node_layout layout;
} versions[] = {
    /* Node 18 */
    {10,
     2,
     {.scope.flags_shift = 32,
      .bytecode.positions = 32,
      .code = {.data = 16, .positions = 24, .regexp_kind = 3},
      .deoptimisation = {2, 5, 6, 7}}},
    /* Node 20 */
    {11,
     3,
     {.scope.flags_shift = 32,
      .bytecode.positions = 32,
      .code = {.data = 16,
               .positions = 24,
               .instructions = 32,
               .flags = 48,
               .size = 56,
               .regexp_kind = 3}}},
    /* Node 22 */
    {12,
     4,
     {.function.data = 8,
      .scope.flags_shift = 32,
      .bytecode.positions = 24,
      .code = {.data = 8, .positions = 16, .regexp_kind = 3}}},
    /* Node 24 */
    {13,
     6,
     {.function.data = 8,
      .bytecode.positions = 24,
      .code = {.data = 8, .positions = 16, .regexp_kind = 3, .maglev_kind = 11},
      .has_known_translations = true}},
    /* Node 25 */
    {14,
     1,
     {.function.data = 8,
      .bytecode.positions = 24,
      .code = {.data = 8, .positions = 16, .regexp_kind = 3, .maglev_kind = 11},
      .position_flag_bits = 2}},
    /* Node 26 */
    {14,
     6,
     {.function.data = 8,
      .bytecode.positions = 24,
      .code = {.data = 8, .positions = 16, .regexp_kind = 4, .maglev_kind = 12},
      .position_flag_bits = 2}},
};

static const struct symbol {
    size_t field;
    const char *names[3]; /* the first that exists counts */
    bool is_optional;
} symbols[] = {
    {AT(types.map), .names = {"type_Map__MAP_TYPE"}},
    {AT(types.function_info), .names = {"type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"}},
    {AT(types.scope_info), .names = {"type_ScopeInfo__SCOPE_INFO_TYPE"}},
    {AT(types.script), .names = {"type_Script__SCRIPT_TYPE"}},
    {AT(types.oddball), .names = {"type_Oddball__ODDBALL_TYPE"}},
    {AT(types.debug_info), .names = {"type_DebugInfo__DEBUG_INFO_TYPE"}},
    {AT(types.bytecode), .names = {"type_BytecodeArray__BYTECODE_ARRAY_TYPE"}},
    {AT(types.interpreter_data), .names = {"type_InterpreterData__INTERPRETER_DATA_TYPE"}},
    {AT(types.code), .names = {"type_Code__CODE_TYPE"}},
    {AT(types.instructions),
     .names = {"type_InstructionStream__INSTRUCTION_STREAM_TYPE", "type_Code__CODE_TYPE"}},
    {AT(types.function_wrapper),
     {"type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE"},
     .is_optional = true},
    {AT(types.feedback_vector), .names = {"type_FeedbackVector__FEEDBACK_VECTOR_TYPE"}},
    {AT(closure.function_info), .names = {"class_JSFunction__shared__SharedFunctionInfo"}},
    {AT(function.data), .names = {"class_SharedFunctionInfo__function_data__Object"}},
    {AT(function.scope_info),
     .names = {"class_SharedFunctionInfo__name_or_scope_info__Object",
               "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_",
               "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_"}},
    {AT(function.script), .names = {"class_SharedFunctionInfo__script_or_debug_info__HeapObject",
                                    "class_SharedFunctionInfo__script__Tagged_HeapObject_"}},
    {AT(function.flags), .names = {"class_SharedFunctionInfo__flags__int"}},
    {AT(scope.first_variable), .names = {"scopeinfo_idx_first_vars"}},
    {AT(bytecode.data), .names = {"class_BytecodeArray__data__uintptr_t"}},
    {AT(code.header_size), .names = {"class_InstructionStream__instruction_start__uintptr_t",
                                     "class_Code__instruction_start__uintptr_t"}},
    {AT(code.instructions),
     {"class_Code__instruction_stream__Tagged_InstructionStream_"},
     .is_optional = true},
    {AT(code.flags), .names = {"class_Code__flags__uint32_t"}},
    {AT(code.size), .names = {"class_Code__instruction_size__int"}},
    {AT(code.baseline_kind), .names = {"CodeKindBaseline"}},
    {AT(deoptimisation.literals), .names = {"DeoptimizationDataLiteralArrayIndex"}},
    {AT(deoptimisation.id), .names = {"DeoptimizationDataOptimizationIdIndex"}},
    {AT(deoptimisation.function), .names = {"DeoptimizationDataSharedFunctionInfoIndex",
                                            "DeoptimizationDataWrappedSharedFunctionInfoIndex"}},
    {AT(deoptimisation.inlinings), .names = {"DeoptimizationDataInliningPositionsIndex"}},
    {AT(regexp_frame), {"frametype_IrregexpFrame"}, .is_optional = true},
};

/* What the readers take for granted, as it is the same in each version. */
static const struct {
    const char *name;
    int32_t value;
} constants[] = {
    {"TaggedSize", PV_NODE_WORD},
    {"SmiShiftSize", 31},
    {"off_fp_function", PV_NODE_FRAME_CLOSURE},
    {"off_fp_bytecode_array", PV_NODE_FRAME_BYTECODE},
    {"off_fp_bytecode_offset", PV_NODE_FRAME_BYTECODE_OFFSET},
    {"class_Map__instance_type__uint16_t", PV_NODE_MAP_TYPE},
    {"class_FixedArray__data__uintptr_t", PV_NODE_ARRAY_DATA},
    {"class_String__length__int32_t", PV_NODE_STRING_LENGTH},
    {"class_Script__source__Object", PV_NODE_SCRIPT_SOURCE},
    {"class_Script__name__Object", PV_NODE_SCRIPT_NAME},
};

static bool read_number(const struct pv_image *image, const char *symbol, int32_t *value)
{
    pv_address address = pv_image_dynamic_symbol(image, symbol);
    return address && PV_MEMORY_GET(image->process, address, value);
}

static bool read_published(const struct pv_image *image, const char *name, int32_t *value)
{
    char symbol[128];
    snprintf(symbol, sizeof(symbol), "v8dbg_%s", name);
    return read_number(image, symbol, value);
}

static bool fill_in(const struct pv_image *image, const struct symbol *symbol,
                    struct pv_node_layout *layout)
{
    int32_t *field = (int32_t *)((char *)layout + symbol->field);
    for (size_t i = 0; i < PV_COUNT(symbol->names) && symbol->names[i]; i++)
        if (read_published(image, symbol->names[i], field))
            break;
    return *field >= !symbol->is_optional && *field <= UINT16_MAX;
}

static const struct version *version_of(const struct pv_image *image)
{
    int32_t major, minor;
    if (read_number(image, MAJOR, &major) && read_number(image, MINOR, &minor))
        for (size_t i = 0; i < PV_COUNT(versions); i++)
            if (versions[i].major == major && versions[i].minor == minor)
                return &versions[i];
    return NULL;
}

bool pv_node_layout_read(const struct pv_image *image, struct pv_node_layout *layout)
{
    const struct version *version = version_of(image);
    if (!version)
        return false;
    *layout = version->layout;
    for (size_t i = 0; i < PV_COUNT(constants); i++) {
        int32_t value;
        if (!read_published(image, constants[i].name, &value) || value != constants[i].value)
            return false;
    }
    for (size_t i = 0; i < PV_COUNT(symbols); i++)
        if (!fill_in(image, &symbols[i], layout))
            return false;
    pv_node_bytecode_sizes_read(image, &layout->bytecode_sizes);
    return true;
}
