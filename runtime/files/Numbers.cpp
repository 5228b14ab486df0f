// Converts between stored numbers, always by way of a Number.
#include "runtime/files/Numbers.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <type_traits>

namespace hpk::files {
namespace {

using Kind = Format::Kind;

struct ElementRow {
  std::string_view name;
  Format format;
};
constexpr std::array<ElementRow, 8> elements{{{"bool", {Kind::Bool, 1}},
                                              {"u8", {Kind::Unsigned, 1}},
                                              {"i32", {Kind::Signed, 4}},
                                              {"i64", {Kind::Signed, 8}},
                                              {"f16", {Kind::Float, 2}},
                                              {"bf16", {Kind::BFloat, 2}},
                                              {"f32", {Kind::Float, 4}},
                                              {"f64", {Kind::Float, 8}}}};

/// Unlike a `bool`, this may hold any byte.
struct Truth {
  uint8_t byte;

  Truth() = default;
  explicit Truth(Number number) : byte(number != 0) {}
  explicit operator Number() const { return byte != 0; }
};

/// The upper half of an f32.
struct BFloat {
  uint16_t bits;

  BFloat() = default;
  explicit BFloat(Number number) {
    auto wide = std::bit_cast<uint32_t>(static_cast<float>(number));
    uint32_t halfToEven = 0x7fff + ((wide >> 16) & 1);
    bits = std::isnan(number) ? 0x7fc0 : (wide + halfToEven) >> 16;
  }
  explicit operator Number() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

/// Calls `use` with a value of the C++ type that has this format.
template <typename Use>
auto withType(Format format, Use use) {
  size_t bytes = format.bytes;
  switch (format.kind) {
  case Kind::Bool: return use(Truth{});
  case Kind::BFloat: return use(BFloat{});
  case Kind::Unsigned:
    return bytes == 1   ? use(uint8_t{})
           : bytes == 2 ? use(uint16_t{})
           : bytes == 4 ? use(uint32_t{})
                        : use(uint64_t{});
  case Kind::Signed:
    return bytes == 1   ? use(int8_t{})
           : bytes == 2 ? use(int16_t{})
           : bytes == 4 ? use(int32_t{})
                        : use(int64_t{});
  case Kind::Float: break;
  }
  return bytes == 2   ? use(_Float16{})
         : bytes == 4 ? use(float{})
         : bytes == 8 ? use(double{})
                      : use(Number{});
}

template <typename Cell>
Cell cellOf(Number number) {
  if constexpr (std::is_integral_v<Cell>) {
    using Limits = std::numeric_limits<Cell>;
    number = std::isnan(number) ? 0 : std::clamp<Number>(number, Limits::min(), Limits::max());
  }
  return static_cast<Cell>(number);
}

template <typename Value>
std::string shortestText(Value value) {
  char text[64];
  return {text, std::to_chars(std::begin(text), std::end(text), value).ptr};
}

} // namespace

std::string nameOf(Element element) {
  return std::string(elements[static_cast<size_t>(element)].name);
}

std::optional<Element> elementNamed(std::string_view name) {
  for (size_t row = 0; row < elements.size(); ++row)
    if (elements[row].name == name)
      return static_cast<Element>(row);
  return std::nullopt;
}

Format formatOf(Element element) { return elements[static_cast<size_t>(element)].format; }

Element elementFor(Format format) {
  if (std::optional<Element> same = elementNamed(nameOf(format)))
    return *same;
  if (format.isFloat())
    return Element::F64;
  return format.bytes < 4 ? Element::I32 : Element::I64;
}

std::string nameOf(Format format) {
  constexpr const char *prefixes[] = {"", "u", "i", "f", "bf"};
  if (format.kind == Kind::Bool)
    return "bool";
  return prefixes[static_cast<size_t>(format.kind)] + std::to_string(8 * format.bytes);
}

void decode(Format format, const void *cells, std::span<Number> numbers) {
  withType(format, [&](auto cell) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      std::memcpy(&cell, static_cast<const char *>(cells) + i * sizeof cell, sizeof cell);
      numbers[i] = static_cast<Number>(cell);
    }
  });
}

void encode(Element element, std::span<const Number> numbers, void *cells) {
  withType(formatOf(element), [&]<typename Cell>(Cell cell) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      cell = cellOf<Cell>(numbers[i]);
      std::memcpy(static_cast<char *>(cells) + i * sizeof cell, &cell, sizeof cell);
    }
  });
}

Number narrow(Element element, Number number) {
  return withType(formatOf(element),
                  [&]<typename Cell>(Cell) { return static_cast<Number>(cellOf<Cell>(number)); });
}

std::optional<size_t> convert(Format from, std::span<const Number> numbers, Element to,
                              void *cells) {
  if (!from.isFloat() || !isFloat(to))
    for (size_t i = 0; i < numbers.size(); ++i)
      if (narrow(to, numbers[i]) != numbers[i])
        return i;
  encode(to, numbers, cells);
  return std::nullopt;
}

std::optional<Number> parseNumber(std::string_view text) {
  if (text == "true" || text == "false")
    return text == "true";
  if (text.starts_with('+') && !text.starts_with("+-"))
    text.remove_prefix(1);
  const char *begin = text.data(), *end = begin + text.size();
  auto readsAll = [&](auto result) { return result.ec == std::errc() && result.ptr == end; };

  // Zero is left to the parser of floats, which keeps its sign.
  if (int64_t integer = 0; readsAll(std::from_chars(begin, end, integer)) && integer != 0)
    return integer;
  if (double real = 0; readsAll(fast_float::from_chars(begin, end, real)))
    return real;
  return std::nullopt;
}

std::string toText(Element element, Number number) {
  if (element == Element::Bool)
    return number != 0 ? "true" : "false";
  if (!isFloat(element))
    return shortestText(cellOf<int64_t>(number));
  if (std::isnan(number))
    return "nan";
  return element == Element::F64 ? shortestText(static_cast<double>(number))
                                 : shortestText(static_cast<float>(number));
}

} // namespace hpk::files
