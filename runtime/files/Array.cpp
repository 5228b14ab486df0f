// Arithmetic on shapes, and what all arrays share.
#include "runtime/files/Array.h"

#include <algorithm>

namespace hpk::files {

std::optional<int64_t> bytesOf(const Shape &shape, size_t cellBytes) {
  if (std::ranges::count(shape, 0) > 0)
    return 0;
  auto bytes = static_cast<int64_t>(cellBytes);
  for (int64_t extent : shape)
    if (__builtin_mul_overflow(bytes, extent, &bytes))
      return std::nullopt;
  return bytes;
}

int64_t cellsOf(const Shape &shape) { return bytesOf(shape, 1).value(); }

Shape indicesOf(int64_t cell, const Shape &shape) {
  Shape indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; cell /= shape[axis])
    indices[axis] = cell % shape[axis];
  return indices;
}

std::string toText(const Shape &shape) {
  std::string text;
  for (int64_t extent : shape)
    text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

std::vector<Number> Array::numbers(int64_t first, int64_t count) const {
  std::vector<std::byte> cells(count * bytesOf(element));
  read(first, count, cells.data());
  std::vector<Number> values(count);
  decode(formatOf(element), cells.data(), values);
  return values;
}

void Array::setNumbers(int64_t first, std::span<const Number> numbers) {
  std::vector<std::byte> cells(numbers.size() * bytesOf(element));
  encode(element, numbers, cells.data());
  write(first, std::ssize(numbers), cells.data());
}

void Array::forEachPiece(const NumberSink &sink) const {
  int64_t total = cellsOf(shape);
  for (int64_t first = 0; first < total; first += pieceCells)
    sink(first, numbers(first, std::min(pieceCells, total - first)));
}

HostArray::HostArray(Element element, Shape shape)
    : Array(element, std::move(shape)), storage(cellsOf(this->shape) * bytesOf(element)) {}

void HostArray::read(int64_t first, int64_t count, void *cells) const {
  size_t size = bytesOf(element);
  std::copy_n(memory() + first * size, count * size, static_cast<std::byte *>(cells));
}

void HostArray::write(int64_t first, int64_t count, const void *cells) {
  size_t size = bytesOf(element);
  std::copy_n(static_cast<const std::byte *>(cells), count * size, memory() + first * size);
}

} // namespace hpk::files
