// A copy of a convolution's filter with a channel as its last index, padded to whole cells.
//
// Where a cell of the image cannot be one load, as in NCHW or with odd channels, it should at least
// be channels of one pixel: then it takes one test of the boundary, not one for each term. The
// filter must follow that order of the terms, and the copy makes each of its cells one load.
#pragma once

#include "compiler/matrix/Odometer.h"

namespace hpk::compiler {

/// The summed index to go last. Nothing unless the image has windows, with few taps.
std::optional<unsigned> channelToPack(const Contraction &contraction);

/// The terms in that order, with the channel's extent rounded up to a multiple of `cellLength`.
Odometer packedTerms(Builder &b, const Contraction &contraction, unsigned channel,
                     int64_t cellLength);

/// Builds the launch that copies, and gives the copy: a row of `terms` for each product and column.
Value packFilter(Builder &b, const Contraction &contraction, const Odometer &terms, Type element);
/// The number of the row for the batch indices and columns in `point`.
Index packedRow(Builder &b, const Contraction &contraction, Point point);

} // namespace hpk::compiler
