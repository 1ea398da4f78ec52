from posix.unistd cimport pause


cdef int cython_deepest() except -1:
    with nogil:
        pause()  # the sleep
    return 0


def cython_inner():
    cython_deepest()


class Layer:
    def cython_outer(self, callback):
        callback()  # the call back
