// musl's atomic operations as compiler built-ins. It derives the rest from these.
#define a_cas(pointer, expected, desired) __sync_val_compare_and_swap(pointer, expected, desired)
#define a_cas_p(pointer, expected, desired) a_cas((void *volatile *)(pointer), expected, desired)
#define a_swap(pointer, value) __atomic_exchange_n((volatile int *)(pointer), value, __ATOMIC_SEQ_CST)
#define a_fetch_add(pointer, value) __atomic_fetch_add(pointer, value, __ATOMIC_SEQ_CST)
#define a_fetch_and(pointer, value) __atomic_fetch_and(pointer, value, __ATOMIC_SEQ_CST)
#define a_fetch_or(pointer, value) __atomic_fetch_or(pointer, value, __ATOMIC_SEQ_CST)
#define a_store(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_SEQ_CST)
// Stores above are locked instructions, so on x86-64 only the compiler needs holding back.
#define a_barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define a_spin() __builtin_ia32_pause()
#define a_crash() __builtin_trap()
#define a_ctz_64(value) __builtin_ctzll(value)
#define a_clz_64(value) __builtin_clzll(value)
