/* A little of all that has a name. */
void elsewhere(int number);

#define NAMED(name, symbol) int name(int number) __asm__(symbol)

static inline __attribute__((always_inline)) int inner(int number)
{
    if (__builtin_expect(number > 9, 0))
        elsewhere(number);
    return number + 1;
}

static inline __attribute__((always_inline)) int outer(int number)
{
    elsewhere(inner(number));
    return inner(number * 3);
}

NAMED(in_cpp, "_ZN6shapes7measureINS_6SquareEEEiRKT_.isra.0");
NAMED(in_rust, "_RNvCs1234_7mycrate3foo");
NAMED(in_old_rust, "_ZN4core3fmt5write17h0123456789abcdefE");
NAMED(in_cython, "__pyx_pf_3pkg_5boxes_3Box_2volume");
NAMED(cython_wrapper, "__pyx_fuse_0__pyx_pw_5boxes_1pack");

#define CALL(name, next)                                                                           \
    int name(int number)                                                                           \
    {                                                                                              \
        return next(number) + 1;                                                                   \
    }

CALL(in_cpp, outer)
CALL(in_rust, in_cpp)
CALL(in_old_rust, in_rust)
CALL(in_cython, inner)
CALL(cython_wrapper, in_cython)
