# What the names of _types.py mean in C.

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

ctypedef int64_t Int
ctypedef uint64_t Word
ctypedef bint Flag

ctypedef const uint8_t[::1] ByteView
ctypedef const uint8_t[::1] BoolView
ctypedef uint8_t[::1] BoolBuffer
ctypedef const int32_t[::1] IntView
ctypedef int32_t[::1] IntBuffer
ctypedef int32_t[:, ::1] IntTable
ctypedef uint32_t[:, ::1] LimbTable
ctypedef const int64_t[::1] LongView
ctypedef int64_t[::1] LongBuffer
ctypedef const uint64_t[::1] WordView
ctypedef uint64_t[::1] WordBuffer
ctypedef const double[::1] FloatView
ctypedef double[::1] FloatBuffer
ctypedef double[:, ::1] FloatTable


cdef inline Int wide(Int value) noexcept nogil:
    return value


cdef inline Word word(Word value) noexcept nogil:
    return value


cdef inline int poll(Int step) except -1 nogil:
    if step & 16383 == 16383:
        with gil:
            PyErr_CheckSignals()
    return 0
