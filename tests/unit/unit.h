/* Unit tests on Check that register themselves: a new file of tests needs no list to be edited. */
#pragma once

#include <check.h>

void unit_register(const char *file, const TTest *test);

#define UNIT_TEST(name)                                                                            \
    static void name##_body(void);                                                                 \
    START_TEST(name)                                                                               \
    {                                                                                              \
        name##_body();                                                                             \
    }                                                                                              \
    END_TEST                                                                                       \
    __attribute__((constructor)) static void name##_register(void)                                 \
    {                                                                                              \
        unit_register(__FILE__, name);                                                             \
    }                                                                                              \
    static void name##_body(void)
