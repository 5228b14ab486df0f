// <hpk/jit.h> for C++17: handles that own, arguments from plain values, and exceptions.
#pragma once

#include <hpk/jit.h>
#include <hpk/ranks.h>
#include <hpk/stream.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>
#if __cplusplus >= 202002L
#include <span>
#endif

namespace hpk::jit {

/// `what()` has the diagnostics.
class HPK_API Error : public std::runtime_error {
public:
  Error(hpk_status status, const char *message) : std::runtime_error(message), status(status) {}
  hpk_status status;
};

/// Throws the failure of any function of the C interface.
inline void check(hpk_status status) {
  if (status != HPK_OK)
    throw Error(status, hpk_last_error());
}

/// Copies share the device, which stays open while anything here uses it.
class Device {
public:
  /// As for hpk_device_open.
  explicit Device(const char *name = nullptr) {
    hpk_device *opened = nullptr;
    check(hpk_device_open(name, &opened));
    handle.reset(opened, hpk_device_close);
  }
  hpk_device *get() const { return handle.get(); }

private:
  std::shared_ptr<hpk_device> handle;
};

class Queue {
public:
  explicit Queue(const Device &device) {
    hpk_queue *made = nullptr;
    check(hpk_queue_create(device.get(), &made));
    own(device, made);
  }
  /// On a hipStream_t or cudaStream_t, as for hpk_queue_wrap.
  Queue(const Device &device, void *stream) {
    hpk_queue *made = nullptr;
    check(hpk_queue_wrap(device.get(), stream, &made));
    own(device, made);
  }
  hpk_queue *get() const { return handle.get(); }

#ifdef MPI_VERSION
  /// As hpk_queue_join_mpi. Include <mpi.h> first.
  void join(MPI_Comm ranks) { check(hpk_queue_join_mpi(get(), MPI_Comm_c2f(ranks))); }
#endif

private:
  void own(const Device &device, hpk_queue *made) {
    handle.reset(made, [device](hpk_queue *queue) { hpk_queue_destroy(queue); });
  }

  std::shared_ptr<hpk_queue> handle;
};

/// A sparse result, which can be passed on as an argument. Copies share its arrays.
class Matrix {
public:
  /// Results come to the host,
  Matrix() = default;
  /// or stay on the device.
  explicit Matrix(const Device &device) : device(device), memory(device.get()) {}

  /// Null until a kernel has written it.
  const hpk_csr *get() const { return handle.get(); }
  const hpk_csr *operator->() const { return get(); }

private:
  friend class Argument;
  std::optional<Device> device;
  hpk_device *memory = nullptr;
  std::shared_ptr<hpk_csr> handle;
};

namespace detail {

template <typename T>
constexpr int32_t elementOf() {
  using Cell = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<Cell, bool>)
    return HPK_BOOL;
  else if constexpr (std::is_same_v<Cell, uint8_t>)
    return HPK_U8;
  else if constexpr (std::is_same_v<Cell, float> || std::is_same_v<Cell, double>)
    return sizeof(Cell) == 4 ? HPK_F32 : HPK_F64;
  else {
    static_assert(std::is_integral_v<Cell> && std::is_signed_v<Cell> && sizeof(Cell) >= 4,
                  "this type is no element; for f16 and bf16, name the element");
    return sizeof(Cell) == 4 ? HPK_I32 : HPK_I64;
  }
}

// Other classes with `data` and `size` may have gaps, or be in Fortran's order.
template <typename T, typename Allocator>
void takeRow(const std::vector<T, Allocator> &);
template <typename T, size_t Size>
void takeRow(const std::array<T, Size> &);
#ifdef __cpp_lib_span
template <typename T, size_t Size>
void takeRow(const std::span<T, Size> &);
#endif
template <typename Cells>
using Contiguous = decltype(takeRow(std::declval<Cells>()));

} // namespace detail

/// Extents, or strides in bytes.
struct Axes {
  template <typename... Integers,
            typename = std::enable_if_t<(std::is_integral_v<Integers> && ...)>>
  Axes(Integers... each) : rank(sizeof...(each)), values{static_cast<int64_t>(each)...} {}

  int32_t rank;
  std::array<int64_t, HPK_MAX_RANK> values;
};

/// Refers to the caller's memory, which is read-only if it is const.
class Argument {
public:
  /// One that is left out.
  Argument() = default;
  /// A scalar or a size that is read.
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  Argument(T value) {
    plain.flags = HPK_READ_ONLY;
    bool isReal =
        std::is_floating_point_v<T> || (std::is_unsigned_v<T> && static_cast<int64_t>(value) < 0);
    plain.element = isReal ? HPK_F64 : HPK_I64;
    if (isReal)
      own.real = static_cast<double>(value);
    else
      own.integer = static_cast<int64_t>(value);
    isValue = true;
  }
  /// A scalar that may be written.
  template <typename T>
  Argument(T *scalar) : Argument(scalar, {}) {}

  template <typename T>
  Argument(T *cells, Axes extents) : Argument(cells, extents, detail::elementOf<T>()) {}
  template <typename T>
  Argument(T *cells, Axes extents, int32_t element) : extents(extents) {
    plain.element = element;
    plain.flags = std::is_const_v<T> ? HPK_READ_ONLY : 0;
    plain.data = cells;
  }
  /// A std::vector, std::array or std::span.
  template <typename Cells, typename = detail::Contiguous<Cells>>
  Argument(Cells &&cells) : Argument(cells.data(), cells.size()) {}
  template <typename Cells, typename = detail::Contiguous<Cells>>
  Argument(Cells &&cells, Axes extents) : Argument(cells.data(), extents) {
    double count = 1;
    for (int axis = 0; axis < extents.rank; ++axis)
      count *= static_cast<double>(extents.values[axis]);
    if (count > static_cast<double>(cells.size()))
      throw Error(HPK_INVALID_ARGUMENT, "a container has fewer cells than its extents need");
  }

  Argument(const hpk_store &store, Axes extents, int32_t element) : extents(extents) {
    plain.element = element;
    plain.store = &store;
  }

  /// A matrix in compressed rows.
  template <typename Start, typename Index, typename Value>
  Argument(Axes extents, int64_t entries, const Start *starts, const Index *indices,
           const Value *values)
      : Argument(values, extents) {
    pattern = {entries, starts, indices, detail::elementOf<Start>(), detail::elementOf<Index>()};
  }
  Argument(const Matrix &matrix) {
    plain.device = matrix.memory;
    if (const hpk_csr *held = matrix.get()) {
      plain.element = held->value_bytes == sizeof(float) ? HPK_F32 : HPK_F64;
      plain.data = held->values;
      extents = {held->rows, held->columns};
      pattern = {held->entries, held->starts, held->indices, HPK_I64, HPK_I32};
    }
  }
  Argument(Matrix &matrix) : Argument(std::as_const(matrix)) { target = &matrix; }

  Argument strided(Axes bytes) const {
    if (bytes.rank != extents.rank)
      throw Error(HPK_INVALID_ARGUMENT, "an array needs as many strides as extents");
    return with([&](Argument &copy) { copy.strides = bytes; });
  }
  Argument on(const Device &device) const {
    return with([&](Argument &copy) { copy.plain.device = device.get(); });
  }
  Argument named(const char *name) const {
    return with([&](Argument &copy) { copy.plain.name = name; });
  }
  /// For a `@constant` parameter.
  Argument changed() const {
    return with([](Argument &copy) { copy.plain.flags |= HPK_CHANGED; });
  }
  /// For an `inout` scalar, which is then only written.
  Argument fromDefault() const {
    return with([](Argument &copy) { copy.plain.flags |= HPK_FROM_DEFAULT; });
  }
  /// Where an `inout` matrix goes. It lies where the input does, whatever `result` was made for.
  Argument into(Matrix &result) const {
    return with([&](Argument &copy) { copy.target = &result; });
  }

private:
  friend class Kernel;

  template <typename Change>
  Argument with(Change change) const {
    Argument copy = *this;
    change(copy);
    return copy;
  }

  /// Points into this.
  hpk_argument view() {
    hpk_argument argument = plain;
    argument.rank = extents.rank;
    argument.extents = extents.values.data();
    argument.strides = strides.rank > 0 ? strides.values.data() : nullptr;
    argument.data = isValue ? &own : plain.data;
    argument.pattern = pattern.start_element ? &pattern : nullptr;
    argument.result = target ? &result : nullptr;
    return argument;
  }

  void deliver(const Device &device) {
    if (!target || !result.owner)
      return;
    target->memory = plain.device;
    target->handle.reset(new hpk_csr(result), [device](hpk_csr *matrix) {
      hpk_csr_release(matrix);
      delete matrix;
    });
  }

  hpk_argument plain{};
  Axes extents, strides;
  union {
    int64_t integer;
    double real;
  } own{};
  bool isValue = false;
  hpk_pattern pattern{};
  Matrix *target = nullptr;
  hpk_csr result{};
};

/// How a call runs.
struct Context {
  const Queue *queue = nullptr;
  /// Another thread, or a signal handler, interrupts the call by setting it.
  const std::atomic<bool> *stop = nullptr;
};

/// Copies share the code. Each argument is anything that makes an Argument.
class Kernel {
public:
  using Options = std::vector<std::string>;

  static Kernel fromText(const Device &device, const std::string &text, const Options &words = {}) {
    return compile(device, nullptr, text.c_str(), words);
  }
  static Kernel fromFile(const Device &device, const std::string &path, const Options &words = {}) {
    return compile(device, path.c_str(), nullptr, words);
  }
  static Kernel fromLibrary(const Device &device, const std::string &path) {
    hpk_kernel *made = nullptr;
    check(hpk_kernel_load(device.get(), path.c_str(), &made));
    return {device, made};
  }

  hpk_kernel *get() const { return handle.get(); }

  template <typename... Arguments>
  void operator()(Arguments &&...arguments) const {
    call({}, std::forward<Arguments>(arguments)...);
  }

  template <typename... Arguments>
  void call(const Context &context, Arguments &&...arguments) const {
    std::array<Argument, sizeof...(arguments)> held{
        Argument(std::forward<Arguments>(arguments))...};
    hpk_poll poll = [](void *stop) -> int { return *static_cast<std::atomic<bool> *>(stop); };
    check(hpk_kernel_call(get(), context.queue ? context.queue->get() : nullptr,
                          viewsOf(held).data(), held.size(), context.stop ? poll : nullptr,
                          const_cast<std::atomic<bool> *>(context.stop)));
    for (Argument &argument : held)
      argument.deliver(device);
  }

  /// One for each parameter.
  template <typename... Arguments>
  std::vector<hpk_shape> shapes(Arguments &&...arguments) const {
    std::array<Argument, sizeof...(arguments)> held{
        Argument(std::forward<Arguments>(arguments))...};
    std::vector<hpk_shape> all;
    while (hpk_kernel_parameter(get(), all.size()))
      all.emplace_back();
    check(hpk_kernel_shapes(get(), viewsOf(held).data(), held.size(), all.data()));
    return all;
  }

private:
  Kernel(const Device &device, hpk_kernel *made)
      : device(device), handle(made, [device](hpk_kernel *kernel) { hpk_kernel_destroy(kernel); }) {
  }

  static Kernel compile(const Device &device, const char *path, const char *text,
                        const Options &words) {
    std::vector<const char *> options(words.size() + 1);
    std::transform(words.begin(), words.end(), options.begin(),
                   [](const std::string &word) { return word.c_str(); });
    hpk_kernel *made = nullptr;
    check(hpk_kernel_compile(device.get(), path, text, options.data(), &made));
    return {device, made};
  }

  template <size_t Count>
  static std::array<hpk_argument, Count> viewsOf(std::array<Argument, Count> &held) {
    std::array<hpk_argument, Count> views{};
    std::transform(held.begin(), held.end(), views.begin(),
                   [](Argument &argument) { return argument.view(); });
    return views;
  }

  Device device;
  std::shared_ptr<hpk_kernel> handle;
};

} // namespace hpk::jit
