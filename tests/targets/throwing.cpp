// Takes memory in a function that an exception then leaves.
#include <cstdlib>
#include <cstring>

__attribute__((noinline)) static void take(int size)
{
    throw static_cast<char *>(std::memset(std::malloc(size), 3, size));
}

extern "C" int keep_by_throwing(int size)
{
    try {
        take(size);
    } catch (char *block) {
        return block[size - 1];
    }
    return 0;
}
