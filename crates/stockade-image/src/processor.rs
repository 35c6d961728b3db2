//! The x86-64 extensions that an image can require.

macro_rules! features {
    ($($name:tt $(as $llvm_name:literal)?),* $(,)?) => {
        /// Every extension that the compiler may use unasked, by LLVM's name.
        pub const FEATURES: &[&str] = &[$(features!(@name $name $($llvm_name)?)),*];

        /// Whether this machine has the extension that LLVM calls `name`.
        pub fn host_has(name: &str) -> bool {
            $(if name == features!(@name $name $($llvm_name)?) {
                return std::arch::is_x86_feature_detected!($name);
            })*
            false
        }
    };
    (@name $name:tt) => { $name };
    (@name $name:tt $llvm_name:literal) => { $llvm_name };
}

features![
    "sse3", "ssse3", "sse4.1", "sse4.2", "sse4a", "popcnt", "cmpxchg16b" as "cx16", "lzcnt", "movbe",
    "bmi1" as "bmi", "bmi2", "adx", "aes", "pclmulqdq" as "pclmul", "sha", "f16c", "fma", "avx", "avx2",
    "avxvnni", "avxifma", "avxneconvert", "avxvnniint8", "avxvnniint16", "gfni", "vaes", "vpclmulqdq",
    "avx512f", "avx512cd", "avx512bw", "avx512dq", "avx512vl", "avx512ifma", "avx512vbmi", "avx512vbmi2",
    "avx512vnni", "avx512bitalg", "avx512vpopcntdq", "avx512bf16", "avx512fp16", "avx512vp2intersect",
];
