/* A C++ library with a method that is inlined into a template. */
namespace shapes
{
struct Square {
    volatile int side;
    __attribute__((always_inline)) int area() const
    {
        return side * side;
    }
};

template <typename Shape> int measure(const Shape &shape)
{
    return shape.area();
}

template int measure(const Square &);
} // namespace shapes
