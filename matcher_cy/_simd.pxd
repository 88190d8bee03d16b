# Two ways to vector code, neither of which needs a -march flag.
#
# A function that returns `vector_loop` is left to the compiler. It is compiled for AVX2 and for the
# baseline, and the loader picks one. NEON is part of aarch64's baseline.
#
# Where that is not fast enough, an inline function is written once over a fused vector type, and
# called from three others that return `at_level_0`, `1` and `2`. matcher_cy/cpu.py names the levels.
cdef extern from * nogil:
    """
    #include <stdint.h>
    #include <stdlib.h>

    #define WHOLE(features) __attribute__((target(features), flatten)) void

    #if defined(__x86_64__) && defined(__GLIBC__)
    #define VECTOR_LOOP __attribute__((target_clones("avx2", "default"))) void
    #define FEATURES_1 "avx2,fma"
    #define FEATURES_2 "avx2,fma,avx512f,avx512bw,avx512vl,avx512dq,avx512vnni"
    #define AT_LEVEL_1 WHOLE(FEATURES_1)
    #define AT_LEVEL_2 WHOLE(FEATURES_2)
    enum { BYTES_1 = 32, BYTES_2 = 64, REGISTERS_0 = 16 };

    static inline int best_level(void) {
        if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
        return 1 + (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw")
                    && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq"));
    }
    #else
    #define VECTOR_LOOP __attribute__((noinline)) void
    #define AT_LEVEL_1 AT_LEVEL_0
    #define AT_LEVEL_2 AT_LEVEL_0
    enum { BYTES_1 = 16, BYTES_2 = 16, REGISTERS_0 = 32 };

    static inline int best_level(void) { return 0; }
    #endif

    #define AT_LEVEL_0 __attribute__((flatten, noinline)) void

    #define VECTOR_OF(bytes) __attribute__((vector_size(bytes), aligned(1), may_alias))
    typedef float floats0 VECTOR_OF(16);
    typedef float floats1 VECTOR_OF(BYTES_1);
    typedef float floats2 VECTOR_OF(BYTES_2);

    #define REGISTERS(vector) (sizeof(vector) == 64 ? 32 : REGISTERS_0)

    #define KEEP(mask, vector) ((mask) & (__typeof__(mask))(vector))
    /* Lane by lane, `test > 0 ? yes : no`. */
    #define WHERE_POSITIVE(test, yes, no) \
        ((__typeof__(test))(KEEP(test > 0, yes) | KEEP(~(test > 0), no)))
    """
    ctypedef void vector_loop "VECTOR_LOOP"
    ctypedef void at_level_0 "AT_LEVEL_0"
    ctypedef void at_level_1 "AT_LEVEL_1"
    ctypedef void at_level_2 "AT_LEVEL_2"
    int best_level()

    # Cython takes these for numbers, of three kinds so as to tell them apart. Each is a register.
    ctypedef float floats0
    ctypedef double floats1
    ctypedef long double floats2

    int registers "REGISTERS"(float vector)

ctypedef fused floats:
    floats0
    floats1
    floats2

cdef extern from * nogil:
    floats0 where_positive "WHERE_POSITIVE"(floats0 test, floats0 yes, floats0 no)
