/* Numbers and strings, for repr.h. */
#include <inttypes.h>

#include "base/alloc.h"
#include "runtime/cpython/objects/literals.h"
#include "runtime/cpython/objects/repr.h"

enum {
    DECIMALS_PER_DIGIT = 9,
    SHORT_INTEGER_DIGITS = 5, /* 128 bits are shown even where there is no room */
    FIRST_HIGH_SURROGATE = 0xd800,
    FIRST_LOW_SURROGATE = 0xdc00,
    SURROGATE_BITS = 10,
    FIRST_PAIRED = 0x10000,
};

static pv_address body_of(const struct pv_repr *repr, pv_address object)
{
    return object + repr->heap->layout->any.body;
}

static uint64_t size_of(const struct pv_repr *repr, pv_address object)
{
    return pv_heap_word(repr->heap, object + repr->heap->python.layout.object.size);
}

static bool add_constant(struct pv_repr *repr, pv_address object, const struct pv_repr_type *type)
{
    (void)object;
    pv_text_add(repr->text, type->before);
    return true;
}

static bool add_bool(struct pv_repr *repr, pv_address object, const struct pv_repr_type *type)
{
    (void)type;
    pv_text_add(repr->text, pv_heap_digit_count(repr->heap, object) ? "True" : "False");
    return true;
}

static bool add_integer(struct pv_repr *repr, pv_address object, const struct pv_repr_type *type)
{
    int64_t size = pv_heap_digit_count(repr->heap, object);
    if (size < -INT32_MAX || size > INT32_MAX)
        return false;
    size_t count = (size_t)llabs(size);
    pv_address first = object + repr->heap->layout->integer.digits;
    struct pv_validated_reader *reader = &repr->heap->reader;
    uint32_t top = 1;
    if (count && (!PV_VALIDATED_GET(reader, first + (count - 1) * sizeof(top), &top) || !top))
        return false;
    if (count > SHORT_INTEGER_DIGITS && count * DECIMALS_PER_DIGIT > pv_repr_room(repr)) {
        size_t bits = (count - 1) * PV_LITERAL_DIGIT_BITS + (size_t)(32 - __builtin_clz(top));
        pv_text_printf(repr->text, "<%sint of %zu bits>", size < 0 ? "negative " : "", bits);
        return true;
    }
    PV_AUTO_FREE uint32_t *digits = pv_alloc(count, sizeof(*digits));
    if (!pv_validated_read(reader, first, digits, count * sizeof(*digits)))
        return false;
    pv_text_add(repr->text, size < 0 ? "-" : "");
    pv_literal_integer(repr->text, digits, count);
    pv_text_add(repr->text, type->after);
    return true;
}

static bool add_signed(struct pv_repr *repr, pv_address object, const struct pv_repr_type *type)
{
    uint64_t bits = 0;
    unsigned spare = 64 - 8 * type->size;
    if (!pv_validated_read(&repr->heap->reader, body_of(repr, object), &bits, type->size))
        return false;
    pv_text_printf(repr->text, "%" PRId64, (int64_t)(bits << spare) >> spare);
    return true;
}

static bool add_unsigned(struct pv_repr *repr, pv_address object, const struct pv_repr_type *type)
{
    uint64_t value = 0;
    if (!pv_validated_read(&repr->heap->reader, body_of(repr, object), &value, type->size))
        return false;
    if (type->before)
        pv_text_add(repr->text, value ? type->before : type->after);
    else
        pv_text_printf(repr->text, "%" PRIu64, value);
    return true;
}

static bool add_float(struct pv_repr *repr, pv_address object, const struct pv_repr_type *type)
{
    union {
        float narrow;
        double wide;
    } value;
    if (!pv_validated_read(&repr->heap->reader, body_of(repr, object), &value, type->size))
        return false;
    pv_literal_float(repr->text, type->size == sizeof(float) ? value.narrow : value.wide);
    return true;
}

static bool add_complex(struct pv_repr *repr, pv_address object, const struct pv_repr_type *type)
{
    (void)type;
    double parts[2];
    if (!PV_VALIDATED_GET(&repr->heap->reader, body_of(repr, object), &parts))
        return false;
    pv_literal_complex(repr->text, parts[0], parts[1]);
    return true;
}

static bool add_xrange(struct pv_repr *repr, pv_address object, const struct pv_repr_type *type)
{
    (void)type;
    struct {
        int64_t start, step, length;
    } range;
    int64_t stop;
    if (!PV_VALIDATED_GET(&repr->heap->reader, body_of(repr, object), &range))
        return false;
    if (__builtin_add_overflow(range.start, (__int128)range.length * range.step, &stop))
        stop = range.step < 0 ? INT64_MIN : INT64_MAX;
    pv_text_add(repr->text, "xrange(");
    if (range.start || range.step != 1)
        pv_text_printf(repr->text, "%" PRId64 ", ", range.start);
    pv_text_printf(repr->text, "%" PRId64, stop);
    if (range.step != 1)
        pv_text_printf(repr->text, ", %" PRId64, range.step);
    pv_text_add(repr->text, ")");
    return true;
}

/* Narrow builds of 2.7 keep a high code point as two surrogates. */
static bool join_surrogates(uint32_t *high, uint32_t low)
{
    if ((*high - FIRST_HIGH_SURROGATE) >> SURROGATE_BITS ||
        (low - FIRST_LOW_SURROGATE) >> SURROGATE_BITS)
        return false;
    *high = FIRST_PAIRED + ((*high - FIRST_HIGH_SURROGATE) << SURROGATE_BITS) +
            (low - FIRST_LOW_SURROGATE);
    return true;
}

static bool add_contents(struct pv_repr *repr, const struct pv_python_contents *contents,
                         const struct pv_repr_type *type)
{
    bool is_old = repr->heap->python.version.major == 2;
    unsigned width = PV_MAX(contents->width, 1U);
    size_t size = PV_MIN(contents->size, (uint64_t)pv_repr_room(repr) * width);
    PV_AUTO_FREE uint8_t *copy = pv_alloc(size, 1);
    PV_AUTO_FREE uint32_t *units = pv_alloc(size / width, sizeof(*units));
    if (!pv_validated_read(&repr->heap->reader, contents->address, copy, size))
        return false;
    struct pv_literal_string string = {units, 0, is_old || !contents->width, size < contents->size};
    struct pv_cursor cursor = pv_cursor_over(copy, size);
    for (uint32_t unit = 0; pv_cursor_read(&cursor, &unit, width);)
        if (!is_old || !string.count || !join_surrogates(&units[string.count - 1], unit))
            units[string.count++] = unit;
    pv_text_add(repr->text, type->before);
    pv_literal_string(repr->text, &string, pv_repr_room(repr));
    pv_text_add(repr->text, type->after);
    return true;
}

static bool add_bytes(struct pv_repr *repr, pv_address object, const struct pv_repr_type *type)
{
    struct pv_python_contents contents = {object + repr->heap->python.layout.bytes.data,
                                          size_of(repr, object), 0};
    return add_contents(repr, &contents, type);
}

static bool add_bytearray(struct pv_repr *repr, pv_address object, const struct pv_repr_type *type)
{
    struct pv_python_contents contents = {.size = size_of(repr, object)};
    contents.address = pv_heap_word(repr->heap, object + repr->heap->layout->bytearray.data);
    return add_contents(repr, &contents, type);
}

static bool add_string(struct pv_repr *repr, pv_address object, const struct pv_repr_type *type)
{
    struct pv_heap *heap = repr->heap;
    uint8_t header[PV_PYTHON_HEADER_SIZE];
    size_t size = pv_validated_peek(&heap->reader, object, header, sizeof(header));
    struct pv_python_contents contents;
    return pv_python_find_name(&heap->python, object, pv_cursor_over(header, size), &contents) &&
           size_of(repr, object) * contents.width == contents.size &&
           add_contents(repr, &contents, type);
}

/* How wide a unit is was chosen when the interpreter was built. */
static bool add_unicode(struct pv_repr *repr, pv_address object, const struct pv_repr_type *type)
{
    const struct pv_python *python = &repr->heap->python;
    pv_address highest =
        pv_python_global(python, pv_python_word(python, python->interpreters), "sys", "maxunicode");
    struct pv_python_contents contents = {
        .width = pv_python_word(python, body_of(repr, highest)) < FIRST_PAIRED ? 2 : 4};
    contents.size = size_of(repr, object) * contents.width;
    contents.address = pv_heap_word(repr->heap, body_of(repr, object) + sizeof(uint64_t));
    return highest && add_contents(repr, &contents, type);
}

// clang-format off
const struct pv_repr_type pv_repr_scalars[] = {
    {"str", add_string, "", "", .only_in = 3},
    {"int", add_integer, .after = "", .only_in = 3},
    {"NoneType", add_constant, .before = "None"},
    {"bool", add_bool, .size = 0},
    {"float", add_float, .size = 8},
    {"complex", add_complex, .size = 0},
    {"bytes", add_bytes, "b", "", .only_in = 3},
    {"bytearray", add_bytearray, "bytearray(b", ")", .is_mutable = true},
    {"ellipsis", add_constant, .before = "Ellipsis"},
    {"NotImplementedType", add_constant, .before = "NotImplemented"},
    {"str", add_bytes, "", "", .only_in = 2},
    {"unicode", add_unicode, "u", "", .only_in = 2},
    {"int", add_signed, .size = 8, .only_in = 2},
    {"long", add_integer, .after = "L", .only_in = 2},
    {"xrange", add_xrange, .only_in = 2},
    {"numpy.bool", add_unsigned, "True", "False", .size = 1},
    {"numpy.bool_", add_unsigned, "True", "False", .size = 1},
    {"numpy.int8", add_signed, .size = 1},
    {"numpy.int16", add_signed, .size = 2},
    {"numpy.int32", add_signed, .size = 4},
    {"numpy.int64", add_signed, .size = 8},
    {"numpy.uint8", add_unsigned, .size = 1},
    {"numpy.uint16", add_unsigned, .size = 2},
    {"numpy.uint32", add_unsigned, .size = 4},
    {"numpy.uint64", add_unsigned, .size = 8},
    {"numpy.float32", add_float, .size = 4},
    {"numpy.float64", add_float, .size = 8},
    {0},
};
// clang-format on
