// Defines a variadic function whose last named parameter is `format`. `call` finds the rest in `arguments`.
#define VARIADIC(name, call, ...)                                                                            \
    int name(__VA_ARGS__, ...) {                                                                             \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        int result = call;                                                                                   \
        va_end(arguments);                                                                                   \
        return result;                                                                                       \
    }
