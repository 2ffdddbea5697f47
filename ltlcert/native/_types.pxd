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
ctypedef const int64_t[:, ::1] LongTable
ctypedef const uint64_t[::1] WordView
ctypedef uint64_t[::1] WordBuffer
ctypedef const double[::1] FloatView
ctypedef double[::1] FloatBuffer
ctypedef double[:, ::1] FloatTable


cdef inline Int wide(Int value) noexcept nogil:
    return value


cdef inline Word word(Word value) noexcept nogil:
    return value


cdef inline Int as_signed(Word value) noexcept nogil:
    return <Int> value


cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static __inline int ltlcert_lowest_bit(unsigned long long v) { unsigned long at; _BitScanForward64(&at, v); return at; }
    #define ltlcert_prefetch(address)
    #else
    #define ltlcert_lowest_bit __builtin_ctzll
    #define ltlcert_prefetch __builtin_prefetch
    #endif
    """
    int lowest_bit "ltlcert_lowest_bit" (Word value) noexcept nogil
    void _prefetch "ltlcert_prefetch" (const void *address) noexcept nogil


cdef inline Int prefetch(WordBuffer array, Int index) noexcept nogil:
    _prefetch(&array[index])
    return 0


cdef inline int poll(Int step) except -1 nogil:
    if step & 16383 == 16383:
        with gil:
            PyErr_CheckSignals()
    return 0
