//! The processor as a guest sees it: without the extensions that the verifier refuses, so that code
//! which picks its instructions at run time picks allowed ones.

use std::arch::x86_64::{__cpuid_count, _xgetbv};

const ALL: u32 = u32::MAX;
/// FPU, TSC, CX8, CMOV, CLFSH, MMX, FXSR, SSE, SSE2 and HTT.
const BASIC: u32 = bits(&[0, 4, 8, 15, 19, 23, 24, 25, 26, 28]);
/// SSE3, PCLMULQDQ, SSSE3, FMA, CX16, SSE4.1, SSE4.2, MOVBE, POPCNT, AES, XSAVE, OSXSAVE, AVX, F16C,
/// RDRAND and "hypervisor". The two XSAVE bits stay, because code tests them before it uses AVX.
const LEAF_1_ECX: u32 = bits(&[0, 1, 9, 12, 13, 19, 20, 22, 23, 25, 26, 27, 28, 29, 30, 31]);
/// BMI1, AVX2, BMI2, AVX-512 F and DQ, RDSEED, ADX, IFMA, CLFLUSHOPT, CLWB, CD, SHA, BW and VL.
const LEAF_7_EBX: u32 = bits(&[3, 5, 8, 16, 17, 18, 19, 21, 23, 24, 28, 29, 30, 31]);
/// PREFETCHWT1, VBMI, VBMI2, GFNI, VAES, VPCLMULQDQ, VNNI, BITALG, VPOPCNTDQ and MOVDIRI.
const LEAF_7_ECX: u32 = bits(&[0, 1, 6, 8, 9, 10, 11, 12, 14, 27]);
/// VP2INTERSECT, "hybrid" and FP16.
const LEAF_7_EDX: u32 = bits(&[8, 15, 23]);
/// SHA512, SM3, SM4, AVX-VNNI, BF16, CMPCCXADD and AVX-IFMA.
const LEAF_7_1_EAX: u32 = bits(&[0, 1, 2, 4, 5, 7, 23]);
/// AVX-VNNI-INT8, AVX-NE-CONVERT and AVX-VNNI-INT16.
const LEAF_7_1_EDX: u32 = bits(&[4, 5, 10]);
/// LAHF, LZCNT, SSE4A, PREFETCHW, FMA4 and the topology leaves.
const EXTENDED_ECX: u32 = bits(&[0, 5, 6, 8, 16, 22]);
/// SYSCALL, AMD's MMX extensions, RDTSCP and 64-bit mode.
const EXTENDED_EDX: u32 = BASIC | bits(&[11, 22, 27, 29]);
/// The x87, SSE, AVX and AVX-512 registers.
const STATE: u32 = bits(&[0, 1, 2, 5, 6, 7]);

/// `%eax`, `%ebx`, `%ecx` and `%edx` after `cpuid`.
pub(super) fn cpuid(leaf: u32, subleaf: u32) -> [u32; 4] {
    let [a, b, c, d] = match (leaf, subleaf) {
        (1, _) => [ALL, ALL, LEAF_1_ECX, BASIC],
        (7, 0) => [ALL, LEAF_7_EBX, LEAF_7_ECX, LEAF_7_EDX],
        (7, 1) => [LEAF_7_1_EAX, 0, 0, LEAF_7_1_EDX],
        (0xd, 0) => [STATE, ALL, ALL, 0],
        (0x8000_0001, _) => [ALL, ALL, EXTENDED_ECX, EXTENDED_EDX],
        (0x8000_0008, _) => [ALL, 0, ALL, 0],
        // Names, caches, topology and frequencies.
        (0 | 2 | 4 | 0xb | 0x15 | 0x16 | 0x1f | 0x8000_0000..=0x8000_0007 | 0x8000_001d | 0x8000_001e, _) => {
            [ALL; 4]
        }
        _ => return [0; 4],
    };
    let real = __cpuid_count(leaf, subleaf);
    [real.eax & a, real.ebx & b, real.ecx & c, real.edx & d]
}

/// `%eax` after `xgetbv`.
pub(super) fn enabled_state() -> u32 {
    // SAFETY: no module loads on a machine without XSAVE.
    unsafe { _xgetbv(0) as u32 & STATE }
}

const fn bits(numbers: &[u32]) -> u32 {
    match numbers {
        [] => 0,
        [first, rest @ ..] => 1 << *first | bits(rest),
    }
}
