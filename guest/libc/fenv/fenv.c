// The floating-point environment of both SSE and x87. A flag is set if either unit has it; we write
// flags only to SSE's register, which spares loading a whole x87 environment.
// Headers: glibc
// Replaces: fenv
#include <fenv.h>
#include <float.h>

enum { FLAGS = 0x3f, ROUNDING = 0xc00, SSE_MASK_SHIFT = 7, SSE_ROUNDING_SHIFT = 3 };

enum { DEFAULT_X87 = 0x37f, DEFAULT_SSE = 0x1f80 };

static unsigned sse(void) { return __builtin_ia32_stmxcsr(); }

static void set_sse(unsigned state) { __builtin_ia32_ldmxcsr(state); }

static void set_x87_control(unsigned short control) { __asm__ volatile("fldcw %0" : : "m"(control)); }

static unsigned x87_control(void) {
    unsigned short control;
    __asm__ volatile("fnstcw %0" : "=m"(control));
    return control;
}

static unsigned flags(void) {
    unsigned short status;
    __asm__ volatile("fnstsw %0" : "=a"(status));
    return (status | sse()) & FLAGS;
}

static int set_flags(unsigned chosen, unsigned values) {
    unsigned result = (flags() & ~chosen) | (values & chosen);
    __asm__ volatile("fnclex");
    set_sse((sse() & ~FLAGS) | (result & FLAGS));
    return 0;
}

int fetestexcept(int exceptions) { return flags() & exceptions & FE_ALL_EXCEPT; }

int feclearexcept(int exceptions) { return set_flags(exceptions & FE_ALL_EXCEPT, 0); }

int fesetexcept(int exceptions) { return set_flags(exceptions & FE_ALL_EXCEPT, FLAGS); }

int fesetexceptflag(const fexcept_t *saved, int exceptions) {
    return set_flags(exceptions & FE_ALL_EXCEPT, *saved);
}

int fetestexceptflag(const fexcept_t *saved, int exceptions) { return *saved & exceptions & FE_ALL_EXCEPT; }

int fegetexceptflag(fexcept_t *saved, int exceptions) {
    *saved = fetestexcept(exceptions);
    return 0;
}

int feraiseexcept(int exceptions) {
    // Only a real operation traps.
    static const volatile double operands[][2] = {
        {0, 0}, {1, 1}, {1, 0}, {DBL_MAX, DBL_MIN}, {DBL_MIN, DBL_MAX}, {1, 3}};
    int trapping = exceptions & FE_ALL_EXCEPT & ~(sse() >> SSE_MASK_SHIFT);
    for (int bit = 0; bit < 6; bit++) {
        if (!(trapping >> bit & 1)) continue;
        __attribute__((unused)) volatile double quotient = operands[bit][0] / operands[bit][1];
    }
    return fesetexcept(exceptions);
}

// printf calls this. Reading SSE's register would make the host save it on every crossing.
int fegetround(void) { return x87_control() & ROUNDING; }

int fesetround(int mode) {
    if (mode & ~ROUNDING) return 1;
    set_x87_control((x87_control() & ~ROUNDING) | mode);
    set_sse((sse() & ~(ROUNDING << SSE_ROUNDING_SHIFT)) | mode << SSE_ROUNDING_SHIFT);
    return 0;
}

int fegetexcept(void) { return ~x87_control() & FE_ALL_EXCEPT; }

static int set_traps(int enabled) {
    int before = fegetexcept(), masked = ~enabled & FE_ALL_EXCEPT;
    // An old x87 flag would trap as soon as it is unmasked.
    set_flags(0, 0);
    set_x87_control((x87_control() & ~FE_ALL_EXCEPT) | masked);
    set_sse((sse() & ~(FE_ALL_EXCEPT << SSE_MASK_SHIFT)) | masked << SSE_MASK_SHIFT);
    return before;
}

int feenableexcept(int exceptions) { return set_traps(fegetexcept() | exceptions); }

int fedisableexcept(int exceptions) { return set_traps(fegetexcept() & ~exceptions); }

int fegetmode(femode_t *mode) {
    *mode = (femode_t){.__control_word = x87_control(), .__mxcsr = sse()};
    return 0;
}

int fesetmode(const femode_t *mode) {
    set_flags(0, 0);
    set_x87_control(mode == FE_DFL_MODE ? DEFAULT_X87 : mode->__control_word);
    set_sse((sse() & FLAGS) | ((mode == FE_DFL_MODE ? DEFAULT_SSE : mode->__mxcsr) & ~FLAGS));
    return 0;
}

int fegetenv(fenv_t *environment) {
    *environment = (fenv_t){.__control_word = x87_control(), .__tags = 0xffff, .__mxcsr = sse() | flags()};
    return 0;
}

int fesetenv(const fenv_t *environment) {
    if (environment == FE_DFL_ENV || environment == FE_NOMASK_ENV) {
        fesetmode(FE_DFL_MODE);
        set_traps(environment == FE_NOMASK_ENV ? FE_ALL_EXCEPT : 0);
        return set_flags(FLAGS, 0);
    }
    fesetmode(&(femode_t){.__control_word = environment->__control_word, .__mxcsr = environment->__mxcsr});
    return set_flags(FLAGS, environment->__mxcsr | environment->__status_word);
}

int feholdexcept(fenv_t *environment) {
    fegetenv(environment);
    set_traps(0);
    return set_flags(FLAGS, 0);
}

int feupdateenv(const fenv_t *environment) {
    int raised = fetestexcept(FE_ALL_EXCEPT);
    fesetenv(environment);
    return feraiseexcept(raised);
}
