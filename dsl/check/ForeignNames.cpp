// Names that other languages have built in, and how to write each here.
//
// Many are one letter away from a different function, so a guess from spelling would mislead.
#include "dsl/check/ForeignNames.h"

#include "dsl/Diagnostics.h"

namespace hpk::dsl {
namespace {

/// A call, and what it comes to.
constexpr std::pair<std::string_view, std::string_view> recipes[] = {
    {"acos(x)", "atan2(sqrt(1 - x * x), x)"},
    {"acosh(x)", "log(x + sqrt(x * x - 1))"},
    {"asin(x)", "atan2(x, sqrt(1 - x * x))"},
    {"asinh(x)", "log(x + sqrt(x * x + 1))"},
    {"atan(x)", "atan2(x, 1)"},
    {"atanh(x)", "log((1 + x) / (1 - x)) / 2"},
    {"cbrt(x)", "x < 0 ? -pow(-x, 1/3) : pow(x, 1/3)"},
    {"cosh(x)", "(exp(x) + exp(-x)) / 2"},
    {"cot(x)", "1 / tan(x)"},
    {"coth(x)", "1 / tanh(x)"},
    {"double(x)", "f64(x)"},
    {"erfc(x)", "1 - erf(x)"},
    {"exp10(x)", "pow(10, x)"},
    {"exp2(x)", "pow(2, x)"},
    {"expm1(x)", "exp(x) - 1"},
    {"float(x)", "f32(x)"},
    {"fma(a, b, c)", "a * b + c"},
    {"hypot(x, y)", "sqrt(x * x + y * y)"},
    {"int(x)", "i32(x)"},
    {"isfinite(x)", "abs(x) < inf"},
    {"isinf(x)", "abs(x) == inf"},
    {"ln(x)", "log(x)"},
    {"log10(x)", "log(x) / log(10)"},
    {"log1p(x)", "log(1 + x)"},
    {"log2(x)", "log(x) / log(2)"},
    {"mod(a, b)", "a % b"},
    {"not(p)", "!p"},
    {"rsqrt(x)", "1 / sqrt(x)"},
    {"sign(x)", "x > 0 ? 1 : x < 0 ? -1 : 0"},
    {"sinc(x)", "x == 0 ? 1 : sin(x) / x"},
    {"sinh(x)", "(exp(x) - exp(-x)) / 2"},
    {"trunc(x)", "x < 0 ? ceil(x) : floor(x)"}};

} // namespace

std::optional<std::string> adviceOnValue(std::string_view name) {
  if (name == "pi" || name == "Pi" || name == "PI" || name == "M_PI")
    return "declare it outside the kernel: " +
           code("const " + std::string(name) + " = 3.141592653589793;");
  if (name == "nan" || name == "NaN" || name == "NAN")
    return "write `0/0`";
  return std::nullopt;
}

std::optional<std::string> adviceOnFunction(std::string_view name) {
  for (auto [call, recipe] : recipes)
    if (call.substr(0, call.find('(')) == name)
      return "for " + code(call) + ", write " + code(recipe);
  return std::nullopt;
}

} // namespace hpk::dsl
