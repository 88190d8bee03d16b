# A function that returns `vector_loop` is compiled for AVX2 and for the baseline, and the loader
# picks one. NEON is part of aarch64's baseline, so there it is a plain `void`.
cdef extern from *:
    """
    #include <stdlib.h>
    #if defined(__x86_64__) && defined(__GLIBC__)
    #define VECTOR_LOOP __attribute__((target_clones("avx2", "default"))) void
    #else
    #define VECTOR_LOOP __attribute__((noinline)) void
    #endif
    """
    ctypedef void vector_loop "VECTOR_LOOP"
