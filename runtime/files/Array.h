// A row-major array as files see it: cells that move in bounded pieces, wherever they live.
#pragma once

#include "runtime/files/Numbers.h"

#include <functional>
#include <vector>

namespace hpk::files {

/// Empty for a scalar.
using Shape = std::vector<int64_t>;

/// Nothing if the size does not fit in an int64_t.
std::optional<int64_t> bytesOf(const Shape &shape, size_t cellBytes);
/// For a shape whose size is known to fit.
int64_t cellsOf(const Shape &shape);
/// The subscripts of a cell, which is counted in row-major order.
Shape indicesOf(int64_t cell, const Shape &shape);
/// `[2, 3]`
std::string toText(const Shape &shape);

/// Takes the values of the cells from `first` on.
using NumberSink = std::function<void(int64_t first, std::span<const Number> numbers)>;

/// Takes the bytes of a file, piece by piece.
using ByteSink = std::function<void(std::string_view bytes)>;

class Array {
public:
  Array(Element element, Shape shape) : element(element), shape(std::move(shape)) {}
  virtual ~Array() = default;
  Array(const Array &) = delete;
  Array &operator=(const Array &) = delete;

  /// The cells themselves if the host can address them, else null.
  virtual std::byte *memory() const = 0;
  virtual void read(int64_t first, int64_t count, void *cells) const = 0;
  virtual void write(int64_t first, int64_t count, const void *cells) = 0;

  std::vector<Number> numbers(int64_t first, int64_t count) const;
  void setNumbers(int64_t first, std::span<const Number> numbers);
  /// Passes every value to `sink`, in order.
  void forEachPiece(const NumberSink &sink) const;

  /// How many cells to move at once: enough to hide the cost of a call, few enough for the cache.
  static constexpr int64_t pieceCells = 1 << 16;

  const Element element;
  const Shape shape;
};

/// Starts as zeros.
class HostArray final : public Array {
public:
  HostArray(Element element, Shape shape);

  std::byte *memory() const override { return storage.data(); }
  void read(int64_t first, int64_t count, void *cells) const override;
  void write(int64_t first, int64_t count, const void *cells) override;

private:
  mutable std::vector<std::byte> storage;
};

} // namespace hpk::files
