/* For code that both a probe and pitviper compile, so that the two engines read by the same rules.
 *
 * Such code needs no libc, and keeps to the verifier's rules (runtime/probe.bpf.h). */
#pragma once

#include <linux/types.h>

#define PV_DECODER static inline __attribute__((always_inline))

#ifdef __bpf__
/* PV_FIELD_PIN keeps the offset in one register, as the verifier must see the bounds check on the
 * register that is then used. PV_FIELD_LOAD avoids memcpy(), which for unknown alignment goes a
 * byte at a time. */
#define PV_FIELD_PIN(offset) __asm__("" : "+r"(offset))
#define PV_FIELD_LOAD(value, bytes) ((value) = *(const __typeof__(value) *)(bytes))
#else
#define PV_FIELD_PIN(offset) (void)(offset)
#define PV_FIELD_LOAD(value, bytes) __builtin_memcpy(&(value), bytes, sizeof(value))
#endif

/* The value at `offset` in an array of bytes, or 0 if it does not lie within. */
#define PV_FIELD(type, array, offset)                                                              \
    ({                                                                                             \
        type value_ = 0;                                                                           \
        __u64 offset_ = (offset);                                                                  \
        PV_FIELD_PIN(offset_);                                                                     \
        if (offset_ <= sizeof(array) - sizeof(type))                                               \
            PV_FIELD_LOAD(value_, (array) + offset_);                                              \
        value_;                                                                                    \
    })

/* What a stage in a loop returns. */
enum {
    PV_GO_ON,
    PV_DONE,
};

/* The item at an index that wraps round. */
#define PV_WRAPPED(array, index)                                                                   \
    (*({                                                                                           \
        __u64 index_ = (index);                                                                    \
        PV_FIELD_PIN(index_);                                                                      \
        &(array)[index_ % (sizeof(array) / sizeof(*(array)))];                                     \
    }))

/* Starts the definition of `int name(type *state, __u64 argument)`. In the kernel that calls a
 * function of its own, which gets `state` from the expression `find`. The verifier wants the
 * argument set, even if it is unused. */
#ifdef __bpf__
#define PV_STAGE_OF(prefix, type, state, find, name, argument)                                     \
    PV_DECODER int name##_body(__typeof__(type) *state, __u64 argument);                           \
    PV_BPF_FUNCTION prefix##_##name(__u64 number)                                                  \
    {                                                                                              \
        PV_BPF_PIN(number);                                                                        \
        __typeof__(type) *state = (find);                                                          \
        return (state) ? name##_body(state, number) : PV_DONE;                                     \
    }                                                                                              \
    PV_DECODER int name(__typeof__(type) *state __attribute__((unused)), __u64 number)             \
    {                                                                                              \
        return prefix##_##name(number);                                                            \
    }                                                                                              \
    PV_DECODER int name##_body(__typeof__(type) *state, __u64 argument __attribute__((unused)))
#define PV_NO_UNROLL _Pragma("nounroll")
#else
#define PV_STAGE_OF(prefix, type, state, find, name, argument)                                     \
    static inline int name(__typeof__(type) *state, __u64 argument __attribute__((unused)))
#define PV_NO_UNROLL
#endif

/* Adds a word to a hash. */
PV_DECODER __u64 pv_mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}
