{3, 1, {
#include "runtime/ruby/layout/versions/3.1.inc"
}},
{3, 2, {
#include "runtime/ruby/layout/versions/3.2.inc"
}},
{3, 3, {
#include "runtime/ruby/layout/versions/3.3.inc"
}},
{3, 4, {
#include "runtime/ruby/layout/versions/3.4.inc"
}},
{4, 0, {
#include "runtime/ruby/layout/versions/4.0.inc"
}},
