#!/bin/sh
# Builds the binaries that the unit tests of src/native/ run and read, in the current directory.
# Each is built with just the flags that it is there to try, whatever the project's own are.
set -eu
here=$(dirname "$0")
cpu=$(gcc -dumpmachine | cut -d- -f1)

program() {
    name=$1 compiler=$2
    shift 2
    "$compiler" -O2 -g -pthread "$@" "$here/program.c" "$here/assembly_$cpu.S" -o "$name"
}

plugin() {
    name=$1
    shift
    gcc -O2 -g -shared -fPIC -falign-functions=64 -Wl,--build-id "$@" "$here/plugin.c" -o "$name"
}

split_off_debug_file() {
    objcopy --only-keep-debug "$1" "$1.debug"
    objcopy --strip-all --add-gnu-debuglink="$1.debug" "$1"
}

program pie gcc -fPIE -pie -Wl,-z,lazy
program fixed gcc -fno-PIE -no-pie
program static gcc -static -DSTATIC
program lld clang -fuse-ld=lld
program frame_pointers gcc -fno-omit-frame-pointer
program debug_frame gcc -fno-unwind-tables -fno-asynchronous-unwind-tables
program no_cfi gcc -fno-unwind-tables -fno-asynchronous-unwind-tables -g0
program musl musl-gcc
program musl_static musl-gcc -static -DSTATIC
if [ "$cpu" = aarch64 ]; then
    program no_frame_pointers gcc -fomit-frame-pointer
    program signed gcc -mbranch-protection=standard
    program signed_by_key_b gcc -mbranch-protection=pac-ret+leaf+b-key -march=armv8.3-a
    program signed_no_cfi gcc -mbranch-protection=standard -fno-unwind-tables \
        -fno-asynchronous-unwind-tables -g0
fi
cp debug_frame split_debug_frame
split_off_debug_file split_debug_frame

plugin first.so
plugin other.so -DNAME=other
plugin first_no_id.so -Wl,--build-id=none
plugin other_no_id.so -Wl,--build-id=none -DNAME=other
plugin lld.so -fuse-ld=lld -Wl,--hash-style=gnu
[ "$cpu" != aarch64 ] || plugin long_stubs.so -Wl,-z,pac-plt
plugin dwarf4.so -gdwarf-4
clang -O2 -g -shared -fPIC "$here/plugin.c" -o clang.so

objcopy --strip-all first.so stripped.so
objcopy --compress-debug-sections=zlib first.so zlib.so
objcopy --compress-debug-sections=zstd first.so zstd.so
cp first.so linked.so
split_off_debug_file linked.so
cp first_no_id.so linked_no_id.so
split_off_debug_file linked_no_id.so

objcopy --only-keep-debug first.so symbols
objcopy --strip-all --keep-symbol=local_function symbols
xz --force symbols
objcopy --add-section .gnu_debugdata=symbols.xz stripped.so mini.so

cp first.so dwz.so
cp other.so dwz_other.so
rm -f shared.dwz
dwz --multifile shared.dwz dwz.so dwz_other.so

g++ -O2 -g -shared -fPIC "$here/shapes.cpp" -o shapes.so

cython() {
    name=$1
    shift
    cython3 -3 "$@" "$here/boxes.pyx" -o "$name.c" 2>cython.log || { cat cython.log; exit 1; }
    # shellcheck disable=SC2046
    gcc -g -w -shared -fPIC $(pkg-config --cflags python3) "$name.c" -o "$name.so"
}
cython boxes
cython boxes_directives --line-directives
rm boxes_directives.c
