// Complex division keeps its digits when one part of the dividend is subnormal.
#include <complex.h>
#include <stdio.h>

int main(void) {
    static volatile double parts[][4] = {
        {0x0.0000000000123p-1022, 0x1.5p-300, 0x1.3p-40, 0x1.7p-1000},
        {0x1.9p-90, 0x0.00000000abcdep-1022, 0x1.1p-1020, 0x1.dp-35},
        {0x1.8p+1023, 0x1.2p+1023, 0x1.4p+1023, 0x1.cp+1022},
    };
    for (int row = 0; row < 3; row++) {
        double complex quotient = __builtin_complex(parts[row][0], parts[row][1]) / __builtin_complex(parts[row][2], parts[row][3]);
        printf("%a %a\n", creal(quotient), cimag(quotient));
    }
    return 0;
}
