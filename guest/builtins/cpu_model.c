// What __builtin_cpu_supports, __builtin_cpu_is and function multiversioning read. The numbers are the
// ABI that libgcc and compiler-rt share.
// Object: cpu-model
#include <cpuid.h>
#include <stdbool.h>
#include <stdint.h>

struct {
    unsigned vendor, type, subtype, features;
} __cpu_model;

unsigned __cpu_features2[3];

// The words of cpuid that announce features: leaf, subleaf and register.
enum word { L1_C, L1_D, L7_B, L7_C, L7_D, L7_1_A, L7_1_D, LD_1_A, X1_C, X1_D, X8_B, WORDS };

// The registers that a feature needs the system to save, as bits of XCR0.
enum state { ANY = 0, YMM = 0x06, ZMM = 0xe6 };

static const struct {
    uint8_t number, word, bit, state;
} features[] = {
    // clang-format off
    {0, L1_D, 15},         {1, L1_D, 23},         {2, L1_C, 23},         {3, L1_D, 25},         // cmov
    {4, L1_D, 26},         {5, L1_C, 0},          {6, L1_C, 9},          {7, L1_C, 19},         // sse2
    {8, L1_C, 20},         {9, L1_C, 28, YMM},    {10, L7_B, 5, YMM},    {11, X1_C, 6},         // sse4.2
    {12, X1_C, 16, YMM},   {13, X1_C, 11, YMM},   {14, L1_C, 12, YMM},   {15, L7_B, 16, ZMM},   // fma4
    {16, L7_B, 3},         {17, L7_B, 8},         {18, L1_C, 25},        {19, L1_C, 1},         // bmi
    {20, L7_B, 31, ZMM},   {21, L7_B, 30, ZMM},   {22, L7_B, 17, ZMM},   {23, L7_B, 28, ZMM},   // avx512vl
    {26, L7_C, 1, ZMM},    {27, L7_B, 21, ZMM},   {30, L7_C, 14, ZMM},   {31, L7_C, 6, ZMM},    // avx512vbmi
    {32, L7_C, 8},         {33, L7_C, 10, YMM},   {34, L7_C, 11, ZMM},   {35, L7_C, 12, ZMM},   // gfni
    {36, L7_1_A, 5, ZMM},  {37, L7_D, 8, ZMM},    {40, L7_B, 19},        {42, L7_C, 25},        // avx512bf16
    {43, L7_B, 23},        {44, L7_B, 24},        {45, X8_B, 0},         {46, L1_C, 13},        // clflushopt
    {49, L1_C, 29, YMM},   {50, L7_B, 0},         {54, X1_C, 0},         {55, X1_D, 29},        // f16c
    {57, X1_C, 5},         {58, L1_C, 22},        {59, L7_C, 28},        {60, L7_C, 27},        // lzcnt
    {66, X1_C, 8},         {68, L7_C, 22},        {69, L1_C, 30},        {70, L7_B, 18},        // prfchw
    {71, L7_B, 11},        {72, L7_D, 14},        {74, L7_B, 29},        {76, X1_C, 21},        // rtm
    {78, L7_C, 9, YMM},    {79, L7_C, 5},         {81, L1_C, 26},        {82, LD_1_A, 1},       // vaes
    {83, LD_1_A, 0},       {93, L7_1_A, 4, YMM},  {94, L7_D, 23, ZMM},   {99, L7_1_A, 23, YMM}, // xsaveopt
    {100, L7_1_D, 4, YMM}, {101, L7_1_D, 5, YMM}, {102, L7_1_A, 7},      {104, L7_1_D, 14},     // vnniint8
    {107, L7_1_D, 10, YMM},{108, L7_1_A, 1, YMM}, {109, L7_1_A, 0, YMM}, {110, L7_1_A, 2, YMM}, // vnniint16
    // clang-format on
};

// Features 95 to 98 are x86-64 and its levels 2 to 4. Each needs the one before, and these.
enum { FIRST_LEVEL = 95 };

static const uint8_t levels[][9] = {{4, 55}, {2, 8, 46, 54}, {10, 14, 16, 17, 49, 57, 58}, {20, 21, 22, 23}};

enum { INTEL = 1, AMD, OTHER_VENDOR };

enum { CORE_I7 = 3, FAMILY_17 = 10, FAMILY_19 = 15, FAMILY_1A = 20 };

// The first row that fits counts.
static const struct {
    uint8_t vendor, family, first_model, last_model, type, subtype;
} models[] = {
    // clang-format off
    {AMD, 0x17, 0x00, 0x2f, FAMILY_17, 11},  {AMD, 0x17, 0x30, 0xff, FAMILY_17, 20},  // znver1, znver2
    {AMD, 0x19, 0x00, 0x0f, FAMILY_19, 26},  {AMD, 0x19, 0x20, 0x5f, FAMILY_19, 26},  // znver3
    {AMD, 0x19, 0x10, 0xff, FAMILY_19, 29},  {AMD, 0x1a, 0x00, 0xff, FAMILY_1A, 35},  // znver4, znver5
    {INTEL, 6, 0x3d, 0x3d, CORE_I7, 14},     {INTEL, 6, 0x3c, 0x3c, CORE_I7, 13},     // broadwell, haswell
    {INTEL, 6, 0x3f, 0x3f, CORE_I7, 13},     {INTEL, 6, 0x4f, 0x4f, CORE_I7, 14},
    {INTEL, 6, 0x4e, 0x4e, CORE_I7, 15},     {INTEL, 6, 0x5e, 0x5e, CORE_I7, 15},     // skylake
    {INTEL, 6, 0x8e, 0x8e, CORE_I7, 15},     {INTEL, 6, 0x9e, 0x9e, CORE_I7, 15},
    {INTEL, 6, 0x55, 0x55, CORE_I7, 16},     {INTEL, 6, 0x6a, 0x6c, CORE_I7, 19},     // server chips
    {INTEL, 6, 0x7d, 0x7e, CORE_I7, 18},     {INTEL, 6, 0x8c, 0x8d, CORE_I7, 22},     // icelake, tigerlake
    {INTEL, 6, 0x8f, 0x8f, CORE_I7, 24},     {INTEL, 6, 0xcf, 0xcf, CORE_I7, 24},     // sapphirerapids
    {INTEL, 6, 0x97, 0x9a, CORE_I7, 25},     {INTEL, 6, 0xb7, 0xba, CORE_I7, 25},     // alderlake
    {INTEL, 6, 0xad, 0xad, CORE_I7, 30},                                              // graniterapids
    // clang-format on
};

static unsigned *word_of(unsigned feature) {
    return feature < 32 ? &__cpu_model.features : &__cpu_features2[feature / 32 - 1];
}

static void announce(unsigned feature) { *word_of(feature) |= 1u << feature % 32; }

static bool has(unsigned feature) { return *word_of(feature) >> feature % 32 & 1; }

static void identify(unsigned vendor, unsigned signature) {
    unsigned family = signature >> 8 & 15, model = (signature >> 4 & 15) | (signature >> 12 & 0xf0);
    if (family == 15) family += signature >> 20 & 0xff;
    for (unsigned row = sizeof models / sizeof *models; row-- > 0;) {
        if (models[row].vendor != vendor || models[row].family != family) continue;
        if (model < models[row].first_model || model > models[row].last_model) continue;
        __cpu_model.type = models[row].type;
        __cpu_model.subtype = models[row].subtype;
    }
    __cpu_model.vendor = vendor;
}

__attribute__((constructor(101))) int __cpu_indicator_init(void) {
    if (__cpu_model.vendor) return 0;
    unsigned words[WORDS] = {0}, highest, maker, signature, subleaves = 0, unused, saved = 0;
    __cpuid(0, highest, maker, unused, unused);
    __cpuid(1, signature, unused, words[L1_C], words[L1_D]);
    if (highest >= 7) __cpuid_count(7, 0, subleaves, words[L7_B], words[L7_C], words[L7_D]);
    if (subleaves >= 1) __cpuid_count(7, 1, words[L7_1_A], unused, unused, words[L7_1_D]);
    if (highest >= 13) __cpuid_count(13, 1, words[LD_1_A], unused, unused, unused);
    __cpuid(0x80000001, unused, unused, words[X1_C], words[X1_D]);
    __cpuid(0x80000008, unused, words[X8_B], unused, unused);
    if (words[L1_C] & bit_OSXSAVE) __asm__("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));

    for (unsigned row = 0; row < sizeof features / sizeof *features; row++)
        if (words[features[row].word] >> features[row].bit & 1 && !(features[row].state & ~saved))
            announce(features[row].number);
    for (unsigned level = 0; level < 4; level++) {
        const uint8_t *needed = levels[level];
        while (*needed && has(*needed)) needed++;
        if (*needed) break;
        announce(FIRST_LEVEL + level);
    }
    identify(maker == signature_INTEL_ebx ? INTEL
             : maker == signature_AMD_ebx ? AMD
                                          : OTHER_VENDOR,
             signature);
    return 0;
}
