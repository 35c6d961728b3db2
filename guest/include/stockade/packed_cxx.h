// The C++17 part of <stockade/packed.h>, which includes it.
//
//     STOCKADE_REGISTER("adder", [](int first) {
//         return stockade::Function([first](int second) { return first + second; });
//     });
//
// A parameter or a result is a number, bool, std::string, std::string_view, const char *, void *, Bytes,
// stockade_tensor *, Function or Value. A function whose only parameter is Arguments takes any number of any
// kind. An exception becomes an error, and an error from a call becomes an exception.
#ifndef STOCKADE_PACKED_CXX_H
#define STOCKADE_PACKED_CXX_H

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace stockade {

struct Bytes {
    std::string data;
};

// Owns one tagged value.
class Value {
public:
    Value() = default;
    Value(std::nullptr_t) {}
    Value(const char *text) : raw_(stockade_retain(stockade_c_string(text))) {}
    Value(std::string_view text) : raw_(stockade_string(text.data(), text.size())) {}
    Value(const std::string &text) : Value(std::string_view(text)) {}
    Value(const Bytes &bytes) : raw_(stockade_bytes(bytes.data.data(), bytes.data.size())) {}
    Value(void *pointer) : raw_(stockade_pointer(pointer)) {}
    // A view, which the tensor must outlive.
    Value(stockade_tensor *tensor) : raw_(stockade_tensor_view(tensor)) {}
    template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0> Value(Number number);

    Value(const Value &other) : Value(copy_of(other.raw_)) {}
    Value(Value &&other) noexcept : raw_(other.take()) {}
    Value &operator=(Value other) noexcept { return std::swap(raw_, other.raw_), *this; }
    ~Value() { stockade_release(raw_); }

    // Takes over an owned value.
    static Value adopt(stockade_value owned) {
        Value value;
        value.raw_ = owned;
        return value;
    }
    // A view of a tensor stays a view.
    static Value copy_of(stockade_value raw) { return adopt(raw.tag == STOCKADE_TENSOR_VIEW ? raw : stockade_retain(raw)); }

    const stockade_value &raw() const { return raw_; }
    // Gives up the owned value.
    stockade_value take() { return std::exchange(raw_, stockade_none()); }
    bool is_none() const { return raw_.tag == STOCKADE_NONE; }
    // Throws if it is of another kind, or does not fit.
    template <class T> T as() const;

private:
    stockade_value raw_ = stockade_none();
};

class Error : public std::exception {
public:
    Error(const char *kind, const std::string &message) {
        stockade_raise(kind, "%s", message.c_str());
        error_ = Value::adopt(stockade_take_error());
    }
    // Takes this thread's error.
    Error() : error_(Value::adopt(stockade_take_error())) {}

    const char *kind() const { return stockade_error_kind(error_.raw()); }
    const char *what() const noexcept override { return stockade_error_message(error_.raw()); }
    int raise() const { return stockade_raise_again(error_.raw()); }

private:
    Value error_;
};

class Arguments {
public:
    Arguments(const stockade_value *values, size_t count) : values_(values), count_(count) {}

    size_t size() const { return count_; }
    const stockade_value *data() const { return values_; }
    Value operator[](size_t index) const {
        if (index >= count_) throw Error("TypeError", "argument " + std::to_string(index + 1) + " is missing");
        return Value::copy_of(values_[index]);
    }

private:
    const stockade_value *values_;
    size_t count_;
};

// A packed function of the guest's or the host's, or none.
class Function : public Value {
public:
    Function() = default;
    Function(stockade_packed *function) : Value(adopt(stockade_function(function, nullptr, nullptr))) {}
    template <class Callable, class Signature = decltype(std::function(std::declval<Callable>())),
              std::enable_if_t<!std::is_convertible_v<Callable, stockade_packed *>, int> = 0>
    Function(Callable callable);
    explicit Function(Value function) : Value(std::move(function)) {}

    static Function find(const char *name) { return Function(adopt(stockade_find(name))); }
    static Function find(int32_t id) { return Function(adopt(stockade_find_id(id))); }
    explicit operator bool() const { return !is_none(); }

    // Returns its id. Throws if the name is taken, unless `override` is set.
    int32_t register_as(const char *name, bool override = false) const {
        int32_t id = stockade_register(name, raw(), override);
        return id < 0 ? throw Error() : id;
    }

    Value call(Arguments arguments) const {
        stockade_value result;
        if (stockade_call(raw(), arguments.data(), (int32_t)arguments.size(), &result) != 0) throw Error();
        return adopt(result.tag < STOCKADE_OBJECT ? stockade_retain(result) : result);
    }

    template <class... Types> Value operator()(Types &&...arguments) const {
        return call_with(Value(std::forward<Types>(arguments))...);
    }

private:
    template <class... Values> Value call_with(const Values &...values) const {
        const stockade_value raw[] = {values.raw()..., stockade_none()};
        return call(Arguments(raw, sizeof...(values)));
    }
};

namespace detail {

[[noreturn]] inline void mismatch(const char *expected, const stockade_value &found) {
    throw Error("TypeError", std::string("expected ") + expected + ", found a value with tag " + std::to_string(found.tag));
}

template <class T> T convert(const stockade_value &raw) {
    if constexpr (std::is_same_v<T, Value>) {
        return Value::copy_of(raw);
    } else if constexpr (std::is_same_v<T, Function>) {
        if (raw.tag != STOCKADE_FUNCTION) mismatch("a function", raw);
        return Function(Value::copy_of(raw));
    } else if constexpr (std::is_integral_v<T>) {
        if (raw.tag != STOCKADE_INTEGER && raw.tag != STOCKADE_BOOL) mismatch("an integer", raw);
        if ((__int128)(T)raw.integer != raw.integer)
            throw Error("ValueError", std::to_string(raw.integer) + " does not fit its parameter");
        return (T)raw.integer;
    } else if constexpr (std::is_floating_point_v<T>) {
        if (raw.tag != STOCKADE_INTEGER && raw.tag != STOCKADE_REAL) mismatch("a number", raw);
        return raw.tag == STOCKADE_REAL ? (T)raw.real : (T)raw.integer;
    } else if constexpr (std::is_same_v<T, Bytes>) {
        stockade_span bytes = stockade_as_bytes(&raw);
        if (!bytes.data) mismatch("bytes", raw);
        return {std::string(bytes.data, bytes.size)};
    } else if constexpr (std::is_same_v<T, stockade_tensor *> || std::is_same_v<T, const stockade_tensor *>) {
        if (!stockade_as_tensor(&raw)) mismatch("a tensor", raw);
        return stockade_as_tensor(&raw);
    } else if constexpr (std::is_same_v<T, void *>) {
        if (raw.tag != STOCKADE_POINTER && raw.tag != STOCKADE_NONE) mismatch("a pointer or a handle", raw);
        return raw.tag == STOCKADE_NONE ? nullptr : raw.pointer;
    } else {
        stockade_span text = stockade_as_string(&raw);
        if (!text.data) mismatch("a string", raw);
        if constexpr (std::is_same_v<T, const char *>) return text.data;
        else return T(text.data, text.size);
    }
}

template <class Callable, class Signature> struct Adapter;

template <class Callable, class Result, class... Types> struct Adapter<Callable, std::function<Result(Types...)>> {
    template <size_t... index> static Result apply(Callable &callable, Arguments all, std::index_sequence<index...>) {
        if constexpr (sizeof...(Types) == 1 && (std::is_same_v<std::decay_t<Types>, Arguments> && ...)) {
            return callable(all);
        } else {
            if (all.size() != sizeof...(Types))
                throw Error("TypeError", "expected " + std::to_string(sizeof...(Types)) + " arguments, found " +
                                             std::to_string(all.size()));
            return callable(convert<std::decay_t<Types>>(all.data()[index])...);
        }
    }

    static int call(void *callable, const stockade_value *values, int32_t count, stockade_value *result) {
        auto run = [&] {
            return apply(*static_cast<Callable *>(callable), Arguments(values, count), std::index_sequence_for<Types...>());
        };
        try {
            if constexpr (std::is_void_v<Result>) run();
            else *result = Value(run()).take();
            return 0;
        } catch (const Error &error) {
            return error.raise();
        } catch (const std::exception &error) {
            return stockade_raise("RuntimeError", "%s", error.what());
        } catch (...) {
            return stockade_raise("RuntimeError", "an exception that is no std::exception");
        }
    }
};

} // namespace detail

template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int>> Value::Value(Number number) {
    if constexpr (std::is_same_v<Number, bool>) {
        raw_ = stockade_bool(number);
    } else if constexpr (std::is_floating_point_v<Number>) {
        raw_ = stockade_real((double)number);
    } else {
        if ((__int128)(int64_t)number != (__int128)number) throw Error("ValueError", "the integer does not fit in int64_t");
        raw_ = stockade_integer((int64_t)number);
    }
}

template <class T> T Value::as() const { return detail::convert<T>(raw_); }

template <class Callable, class Signature, std::enable_if_t<!std::is_convertible_v<Callable, stockade_packed *>, int>>
Function::Function(Callable callable)
    : Value(adopt(stockade_function(detail::Adapter<Callable, Signature>::call, new Callable(std::move(callable)),
                                    [](void *owned) { delete static_cast<Callable *>(owned); }))) {}

} // namespace stockade

#endif
