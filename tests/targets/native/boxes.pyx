cdef class Box:
    def spin(self, int count):
        cdef int i, total = 0
        for i in range(count):
            total += triple(i)
        return total


cdef int triple(int number):
    return number * 3
