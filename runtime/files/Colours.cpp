// Fits a colour scale to a sample of an array.
#include "runtime/files/Colours.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace hpk::files {
namespace {

constexpr Colour diverging[] = {{10, 40, 110},   {35, 105, 190}, {140, 190, 230}, {255, 255, 255},
                                {245, 170, 130}, {205, 60, 45},  {115, 5, 25}};
constexpr Colour sequential[] = {
    {40, 10, 75}, {60, 80, 140}, {35, 145, 140}, {100, 200, 95}, {250, 230, 40}};
constexpr Colour notANumber = {255, 0, 255};

/// Finite values, sorted: the least, the greatest, and a bounded sample of the others.
std::vector<Number> sampleOf(const Array &array) {
  std::vector<Number> sample;
  Number least = INFINITY, greatest = -INFINITY;
  // The gaps vary, since an even stride could keep to a few columns.
  std::minstd_rand random; // NOLINT(bugprone-random-generator-seed): pictures must repeat.
  std::uniform_int_distribution<int64_t> gap(0, cellsOf(array.shape) / Array::pieceCells);
  int64_t toSkip = 0;
  array.forEachPiece([&](int64_t, std::span<const Number> values) {
    for (Number value : values) {
      if (!std::isfinite(value))
        continue;
      least = std::min(least, value);
      greatest = std::max(greatest, value);
      if (toSkip-- == 0) {
        sample.push_back(value);
        toSkip = gap(random);
      }
    }
  });
  if (!sample.empty())
    sample.insert(sample.end(), {least, greatest});
  std::ranges::sort(sample);
  return sample;
}

Number quantile(const std::vector<Number> &sorted, double fraction) {
  return sorted[std::lround(fraction * static_cast<double>(sorted.size() - 1))];
}

/// A magnitude that few cells exceed. Cells that a wave has not reached do not count.
Number typicalPeak(const std::vector<Number> &sample) {
  Number negligible = 1e-7L * std::max(-sample.front(), sample.back());
  std::vector<Number> magnitudes;
  for (Number value : sample)
    if (std::abs(value) >= negligible)
      magnitudes.push_back(std::abs(value));
  std::ranges::sort(magnitudes);
  return std::min(magnitudes.back(), 1.25L * quantile(magnitudes, 0.99));
}

} // namespace

ColourScale::ColourScale(const Array &array) : stops(sequential) {
  std::vector<Number> sample = sampleOf(array);
  if (sample.empty())
    return;
  low = sample.front();
  high = sample.back();

  // A slight undershoot does not make data signed.
  if (Number peak = typicalPeak(sample); std::min(-low, high) > 0.01L * peak) {
    stops = diverging;
    low = -peak;
    high = peak;
    return;
  }
  Number bottom = quantile(sample, 0.002), top = quantile(sample, 0.998);
  if (Number spread = top - bottom; spread > 0) {
    low = std::max(low, bottom - spread);
    high = std::min(high, top + spread);
  }
}

Colour ColourScale::colourOf(Number value) const {
  if (std::isnan(value))
    return notANumber;
  Number fraction = value <= low ? 0 : value >= high ? 1 : (value - low) / (high - low);
  double place = static_cast<double>(fraction) * static_cast<double>(stops.size() - 1);
  size_t below = std::min(static_cast<size_t>(place), stops.size() - 2);
  Colour colour;
  for (size_t channel = 0; channel < colour.size(); ++channel)
    colour[channel] = std::lround(std::lerp(stops[below][channel], stops[below + 1][channel],
                                            place - static_cast<double>(below)));
  return colour;
}

} // namespace hpk::files
