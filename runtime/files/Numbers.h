// The formats in which numbers are stored, and exact conversions between them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace hpk::files {

/// Holds any value of any format exactly.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64, "a Number must hold every 64-bit integer");

/// What a program's array can hold.
enum class Element : uint8_t { Bool, U8, I32, I64, F16, BF16, F32, F64 };

constexpr bool isFloat(Element element) { return element >= Element::F16; }
std::string nameOf(Element element);
std::optional<Element> elementNamed(std::string_view name);

/// What a file can hold.
struct Format {
  enum class Kind : uint8_t { Bool, Unsigned, Signed, Float, BFloat };
  Kind kind = Kind::Float;
  size_t bytes = 4;

  bool operator==(const Format &) const = default;
  bool isFloat() const { return kind >= Kind::Float; }
};

Format formatOf(Element element);
inline size_t bytesOf(Element element) { return formatOf(element).bytes; }
/// The element of the same kind that loses least.
Element elementFor(Format format);
std::string nameOf(Format format);

void decode(Format format, const void *cells, std::span<Number> numbers);
/// Floats round to nearest. Integers truncate and saturate, with NaN as 0.
void encode(Element element, std::span<const Number> numbers, void *cells);
/// What `element` holds once `number` is stored in it.
Number narrow(Element element, Number number);

/// Stores `numbers` as the command line converts inputs: freely between floats, else only if no
/// value changes. Returns the position of the first that would.
[[nodiscard]] std::optional<size_t> convert(Format from, std::span<const Number> numbers,
                                            Element to, void *cells);

/// A decimal number, `inf`, `nan`, `true` or `false`.
std::optional<Number> parseNumber(std::string_view text);
/// The shortest text that reads back as the same value.
std::string toText(Element element, Number number);

} // namespace hpk::files
