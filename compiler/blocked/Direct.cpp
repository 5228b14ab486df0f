// A contraction term by term, for those that are no matrix product, such as depthwise convolutions.
//
// Vectors run along the result's contiguous index. A strip of neighbouring outputs along another
// index is summed at once, so that they share their reads of both factors.
#include "compiler/blocked/Kernels.h"
#include "compiler/blocked/ReadBox.h"
#include "compiler/blocked/Stretches.h"
#include "compiler/conv/PreparedFilter.h"
#include "compiler/ir/Annotations.h"

#include <map>

namespace hpk::compiler {
namespace {

constexpr int64_t longestStrip = 7, mostUnrolledTerms = 25;
/// Of the contiguous index, so that threads can share a result that has no other.
constexpr int64_t longestPiece = 2048;
/// Of a loop, after which its totals join those around it. That keeps a long sum accurate.
constexpr int64_t longestPartialSum = 256;
/// So many multiply-adds make the cost of taking a task small.
constexpr int64_t leastWorkOfTask = 1 << 16;

class Direct {
public:
  explicit Direct(Lowering &lowering)
      : lowering(lowering), contraction(lowering.contraction), b(lowering.b),
        summed(lowering.moving(contraction.summed)) {
    outer = lowering.moving(
        llvm::to_vector(llvm::seq<unsigned>(contraction.indexCount() - contraction.summed.size())));
    auto take = [&](Indices &into, std::optional<unsigned> index) {
      if (into.empty() && index && llvm::is_contained(outer, *index)) {
        into.push_back(*index);
        llvm::erase(outer, *index);
      }
    };
    take(along, contraction.result ? contraction.result->contiguous() : std::nullopt);
    for (unsigned index : llvm::reverse(Indices(outer)))
      take(along, index);
    for (unsigned row : llvm::reverse(contraction.rows))
      take(across, row);
    strip = across.empty()
                ? 1
                : std::clamp<int64_t>(contraction.knownExtent(across[0]).value_or(longestStrip), 1,
                                      longestStrip);

    for (looped = summed.size(); looped > 0; --looped) {
      std::optional<int64_t> extent = contraction.knownExtent(summed[looped - 1]);
      if (!extent || *extent > mostUnrolledTerms || unrolled * *extent > mostUnrolledTerms)
        break;
      unrolled *= *extent;
    }
  }

  host::KernelOp build() {
    if (isStrided(contraction.filter))
      turnFilter();
    Index length = lowering.count(along), pieces = length.ceilDiv(longestPiece);
    Index strips = lowering.count(across).ceilDiv(strip);
    Index units = lowering.count(outer) * strips * pieces;
    Index work = length.min(longestPiece) * strip * lowering.count(summed).min(leastWorkOfTask);
    Index each = b(leastWorkOfTask).ceilDiv(work.max(1));

    image = lowering.cellsOf(contraction.image.array());
    auto buildUnit = [&](Index unit) {
      point = lowering.origin();
      contraction.unflatten(b, outer, unit / pieces / strips, point);
      first = unit / pieces % strips * strip;
      Index begin = unit % pieces * longestPiece;
      buildPiece({begin, length.min(begin + longestPiece)});
    };
    Index workers = threadsWorthWaking(lowering, lowering.threads()).min(units).max(1);
    host::KernelOp kernel =
        launchWorkers(lowering, "direct", workers, nullptr, [&](Index stretch, TakeTasks take) {
          Range own = partOf(units, workers, stretch);
          take(own.size().ceilDiv(each), [&](Index task) {
            Index begin = own.begin + task * each;
            b.loop("unit", begin, own.end.min(begin + each), 1, buildUnit);
          });
        });
    if (strip > 1)
      noteApplied(kernel, Twine(strip) + " vectors along `" + contraction.name(across[0]) +
                              "` share their reads");
    return kernel;
  }

  Cost cycles() const {
    Cost vectors = Cost(b, lowering.count(outer)) * roundUp(lowering.count(across), strip) *
                   lowering.count(along).ceilDiv(lowering.lanes);
    double term = isStrided(contraction.image) ? static_cast<double>(lowering.lanes)
                  : strip > 1                  ? 1
                                               : 4;
    return vectors * (Cost(b, lowering.count(summed)) * term + 3);
  }

private:
  using Totals = SmallVector<Value>;

  bool isStrided(const Operand &factor) const {
    return !along.empty() && factor.uses(along[0]) && factor.contiguous() != along[0];
  }

  /// Copies the filter so that the index of the vectors is last.
  void turnFilter() {
    for (unsigned index : llvm::concat<const unsigned>(outer, summed))
      if (contraction.filter.uses(index))
        turnedAxes.push_back(index);
    turnedAxes.push_back(along[0]);
    auto fill = [&](Value array) {
      Value cells = lowering.cellsOf(array);
      ArrayRef<unsigned> others = ArrayRef(turnedAxes).drop_back();
      lowering.launch("filter", lowering.count(others), [&](Index row) {
        point = lowering.origin();
        contraction.unflatten(b, others, row, point);
        lowering.forEach(along, {b(0), lowering.count(along)}, Lanes::None, point, [&](Index) {
          b.store(lowering.read(contraction.filter, point), cells, turnedCell());
        });
      });
    };
    turned = lowering.cellsOf(prepareFilter(b, contraction, "turned", lowering.type,
                                            Value(lowering.count(turnedAxes)), fill));
  }

  Value turnedCell() const {
    Index cell = b(0);
    for (unsigned index : turnedAxes)
      cell = cell * lowering.extent(index) + point[index];
    return cell;
  }

  void moveTo(int64_t output) {
    if (!across.empty())
      point[across[0]] = b(first) + output;
  }

  void buildPiece(Range piece) {
    Index rest = piece.end - piece.size() % lowering.lanes;
    ReadBox reach(lowering, contraction.image);
    reach.widen(along, b(lowering.lanes));
    reach.widen(across, b(strip));
    Coordinates corner = point;
    auto body = [&](bool isInterior) {
      return [this, isInterior](Index lane) {
        if (!along.empty())
          point[along[0]] = lane;
        buildStrip(isInterior);
      };
    };
    b.loop("vector", piece.begin, rest, lowering.lanes, [&](Index vector) {
      prefetchNextStrip(vector);
      for (unsigned index : along)
        corner[index] = vector;
      for (unsigned index : across)
        corner[index] = first;
      Value isWhole = lowering.count(across) >= b(first) + strip;
      Range lanes = {vector, vector + lowering.lanes};
      b.when(
          b.both(isWhole, reach.staysInside(corner)),
          [&] { lowering.inVectors(lanes, body(/*isInterior=*/true)); },
          [&] { lowering.inVectors(lanes, body(/*isInterior=*/false)); });
    });
    lowering.inLanes({rest, piece.end}, body(/*isInterior=*/false));
  }

  /// With channels last, a strip reads a few runs of memory, in an order that the processor cannot
  /// foresee. So each vector fetches its share of those of the next strip.
  void prefetchNextStrip(Index vector) {
    ArrayRef<Contraction::Window> windows = contraction.windows;
    if (along.empty() || across.empty() || contraction.image.contiguous() != along[0] ||
        windows.empty() || windows.back().output != across[0])
      return;
    int64_t pixels = strip * std::clamp<int64_t>(windows.back().stride.value_or(1), 1, 2);
    Coordinates next = point;
    next[along[0]] = b(0);
    next[across[0]] = b(first) + strip;
    next[windows.back().tap] = b(0);
    std::optional<unsigned> tap;
    if (windows.size() > 1 && looped == 0)
      tap = windows.drop_back().back().tap;
    for (int64_t run = 0; run < (tap ? *contraction.knownExtent(*tap) : 1); ++run) {
      if (tap)
        next[*tap] = b(run);
      lowering.prefetch(image, lowering.cellOf(contraction.image, next) + vector * pixels,
                        pixels * lowering.lanes);
    }
  }

  void buildStrip(bool isInterior) {
    needsRules = !isInterior;
    Totals totals = addLoops(0, Totals(strip, b.zero(lowering.type)));
    for (int64_t output = 0; output < strip; ++output) {
      moveTo(output);
      b.when(isInterior ? b.boolean(true) : b(first) + output < lowering.count(across),
             [&] { contraction.finish(b, point, totals[output]); });
    }
  }

  Totals carry(Range range, int64_t step, const Totals &initial,
               function_ref<Totals(Index, const Totals &)> body) {
    auto loop = scf::ForOp::create(b, range.begin, range.end, b(step), initial);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(loop.getBody());
    scf::YieldOp::create(b, body(b(loop.getInductionVar()), Totals(loop.getRegionIterArgs())));
    return loop.getResults();
  }

  Totals addLoops(size_t level, const Totals &initial) {
    if (level == looped)
      return addUnrolled(initial);
    Index extent = lowering.extent(summed[level]);
    return carry({b(0), extent}, longestPartialSum, initial, [&](Index begin, Totals totals) {
      Totals parts = carry({begin, extent.min(begin + longestPartialSum)}, 1,
                           Totals(strip, b.zero(lowering.type)), [&](Index at, const Totals &sums) {
                             point[summed[level]] = at;
                             return addLoops(level + 1, sums);
                           });
      for (auto [total, part] : llvm::zip(totals, parts))
        total = b.combine(ir::Combiner::Sum, total, part);
      return totals;
    });
  }

  /// Equal for two reads of one cell of the image, from the constant part of each index.
  std::vector<int64_t> keyOf(const std::map<unsigned, int64_t> &offsets) const {
    std::vector<int64_t> key;
    for (const Affine &subscript : contraction.image.subscripts) {
      uint64_t distance = 0;
      for (auto [index, offset] : offsets)
        if (std::optional<int64_t> factor = subscript.factorOf(index))
          distance += uint64_t(*factor) * offset;
        else
          key.push_back(offset);
      key.push_back(static_cast<int64_t>(distance));
    }
    return key;
  }

  Value readInterior() const {
    return b.convert(b.load(image, Value(lowering.cellOf(contraction.image, point))),
                     lowering.type);
  }

  Totals addUnrolled(Totals totals) {
    std::map<std::vector<int64_t>, Value> cells;
    for (int64_t term = 0; term < unrolled; ++term) {
      std::map<unsigned, int64_t> offsets;
      int64_t rest = term;
      for (unsigned index : llvm::reverse(ArrayRef(summed).drop_front(looped))) {
        offsets[index] = rest % *contraction.knownExtent(index);
        point[index] = b(offsets[index]);
        rest /= *contraction.knownExtent(index);
      }
      Value weight =
          turned ? b.load(turned, turnedCell()) : lowering.read(contraction.filter, point);
      for (int64_t output = 0; output < strip; ++output) {
        moveTo(output);
        if (!across.empty())
          offsets[across[0]] = output;
        Value &cell = cells[keyOf(offsets)];
        if (!cell)
          cell = needsRules ? lowering.read(contraction.image, point, across) : readInterior();
        Value product = arith::MulFOp::create(b, cell, weight, arith::FastMathFlags::contract);
        totals[output] = b.combine(ir::Combiner::Sum, totals[output], product);
      }
    }
    return totals;
  }

  Lowering &lowering;
  const Contraction &contraction;
  Builder &b;
  /// The index of the vectors and that of the strip, if there are such, and the result's others.
  Indices along, across, outer;
  int64_t strip;
  /// The first `looped` of these are loops, and the rest make `unrolled` terms.
  Indices summed;
  size_t looped;
  int64_t unrolled = 1;

  Value image, turned;
  Indices turnedAxes;
  Coordinates point;
  /// The strip's first output.
  Value first;
  bool needsRules = true;
};

} // namespace

host::KernelOp buildDirect(Lowering &lowering) { return Direct(lowering).build(); }
Cost directCycles(Lowering &lowering) { return Direct(lowering).cycles(); }

} // namespace hpk::compiler
