// The layers of sandwich.c, in C++.
#include <unistd.h>

namespace shop
{
template <typename Item> struct Cart {
    __attribute__((noinline)) void visit(void (*callback)())
    {
        callback();
        count++;
    }
    volatile Item count;
};
} // namespace shop

extern "C" void c_outer(void (*callback)())
{
    shop::Cart<int>().visit(callback);
}

extern "C" void c_inner(int)
{
    while (pause()) {
    }
}
