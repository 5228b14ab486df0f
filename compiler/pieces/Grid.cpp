// Each axis of each array is tried as a seed. It spreads through the statements to the arrays that
// move with it. An array that some statement uses in another way is left whole, and the rest are
// tried again. The trial that shares out the most work wins.
#include "compiler/pieces/Grid.h"

#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/conv/Contraction.h"

namespace hpk::compiler::pieces {

bool Grid::touches(Operation *root) const {
  auto visit = [&](Operation *op) {
    auto isOurs = [&](Value value) { return isField(value); };
    return llvm::any_of(op->getOperands(), isOurs) || llvm::any_of(op->getResults(), isOurs);
  };
  return holds(root, visit);
}

SmallVector<unsigned, 3> Grid::axesOf(Value field) const {
  return llvm::map_to_vector<3>(axes,
                                [&](const GridAxis &axis) { return axis.fields.lookup(field); });
}

bool isKnownAtEntry(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return isa<func::FuncOp>(value.getParentBlock()->getParentOp());
  return op->getNumRegions() == 0 && isPure(op) && llvm::all_of(op->getOperands(), isKnownAtEntry);
}

namespace {

/// Trials that come within this share of the best one's work are told apart by other means.
constexpr double closeEnough = 0.9;
/// Of a `while`.
constexpr double usualTrips = 16;
/// A shorter axis gives too few slabs.
constexpr int64_t longAxis = 8;

/// Keeps the greatest keys first, and equal ones in the order in which they came.
template <typename List, typename Item, typename Key>
void insertInOrder(List &list, Item item, Key keyOf) {
  auto place = llvm::find_if(list, [&](const Item &each) { return keyOf(each) < keyOf(item); });
  list.insert(place, std::move(item));
}

/// Whether `statement` moves along every axis of some field, as a line of receivers does not.
bool sweepsField(Operation *statement, const GridAxis &axis) {
  return llvm::any_of(axis.accessesUnder(statement), [&](Access access) {
    return llvm::none_of(llvm::seq(access.rank()),
                         [&](unsigned each) { return isInvariant(access.index(each), statement); });
  });
}

struct Merit {
  std::optional<Obstacle> obstacle;
  /// The cells that statements with ranges touch, and the most that one touches of one field.
  double work = 0, gridCells = 0;
  bool keepsContractions = true;
  size_t farReads = 0;
  /// Accesses of lines and points whose distance, and so whose halo, only the run can tell.
  size_t openLinks = 0;
};

struct Trial {
  Value seed;
  GridAxis axis;
  /// The arrays that were left whole, each with its reason.
  llvm::MapVector<Value, Obstacle> spared;
  Merit merit;

  int64_t length() const {
    return getConstantIntValue(ir::extentsOf(seed)[axis.fields.lookup(seed)]).value_or(INT64_MAX);
  }
};

class Chooser {
public:
  explicit Chooser(func::FuncOp function) : statements(statementsUnder(function)) {
    function.walk([&](Operation *op) {
      if (isa<ir::BindOp, ir::DeclareOp>(op))
        insertInOrder(arrays, Value(op->getResult(0)), guessCells);
      if (isa<ir::SwapOp, ir::CopyOp>(op))
        pairs.push_back(op);
    });
  }

  Grid choose(unsigned maxAxes) {
    std::vector<Trial> trials = tryAllSeeds();
    Grid grid;
    if (trials.empty()) {
      if (!hopeless.empty())
        grid.obstacle = hopeless.front().second;
      return grid;
    }
    rank(trials);
    Trial &best = trials.front();
    addStragglers(best);
    grid.axes = {best.axis};
    for (Trial &other : llvm::drop_begin(trials))
      if (grid.axes.size() < maxAxes && other.length() > 1 && other.merit.keepsContractions &&
          other.merit.work >= closeEnough * best.merit.work)
        addAxis(grid, other);
    explainWholeArrays(grid, best);
    return grid;
  }

private:
  std::vector<Trial> tryAllSeeds() {
    std::vector<Trial> trials;
    for (Value array : arrays) {
      SmallVector<Obstacle> obstacles;
      for (unsigned axis : llvm::seq(ir::extentsOf(array).size())) {
        if (llvm::any_of(trials, [&](Trial &trial) { return trial.axis.cutsAlong(array, axis); }))
          continue;
        Trial trial = settle(array, axis);
        if (trial.merit.obstacle)
          obstacles.push_back(*trial.merit.obstacle);
        else
          trials.push_back(std::move(trial));
      }
      if (obstacles.size() == ir::extentsOf(array).size())
        hopeless.insert({array, obstacles.front()});
    }
    return trials;
  }

  Trial settle(Value seed, unsigned axis) const {
    for (Trial trial{seed};;) {
      trial.axis = {};
      trial.axis.fields[seed] = axis;
      trial.merit = spreadAndJudge(trial);
      if (!trial.merit.obstacle)
        return trial;
      spare(trial, trial.merit.obstacle->array, *trial.merit.obstacle);
      if (trial.spared.contains(seed))
        return trial;
    }
  }

  void spare(Trial &trial, Value array, const Obstacle &obstacle) const {
    if (!trial.spared.insert({array, obstacle}).second)
      return;
    for (Operation *pair : pairs)
      if (llvm::is_contained(pair->getOperands(), array))
        for (Value partner : pair->getOperands())
          spare(trial, partner, obstacle);
  }

  Merit spreadAndJudge(Trial &trial) const {
    GridAxis &axis = trial.axis;
    for (size_t known = 0; known < axis.fields.size();) {
      known = axis.fields.size();
      for (Operation *statement : statements)
        spreadThrough(statement, trial);
      for (Operation *pair : pairs)
        for (unsigned side : {0, 1})
          if (auto *field = axis.fields.find(pair->getOperand(side)); field != axis.fields.end())
            axis.fields.insert({pair->getOperand(1 - side), field->second});
    }
    for (Operation *pair : pairs)
      if (axis.fields.lookup(pair->getOperand(0)) != axis.fields.lookup(pair->getOperand(1)))
        return {Obstacle{pair, pair->getOperand(0),
                         "exchanges arrays whose axes are in different orders"}};
    if (std::optional<Obstacle> obstacle = findPeriod(axis))
      return {obstacle};
    return judge(axis);
  }

  static void spreadThrough(Operation *statement, Trial &trial) {
    GridAxis &axis = trial.axis;
    std::optional<Anchor> anchor;
    for (Access access : axis.accessesUnder(statement))
      anchor = anchor ? anchor : Anchor::of(access, axis.of(access), statement);
    if (!anchor)
      return;
    // Where a line of receivers starts is no halo.
    bool sweeps = sweepsField(statement, axis);
    auto isNear = [&](const std::optional<Spread> &spread) {
      return spread && (sweeps || spread->isFixed());
    };
    // On a short grid, even `r[i % 2]` is near `i`.
    auto isBin = [&](Access access, unsigned own) {
      LoopRange range = *rangeOf(anchor->index);
      std::optional<int64_t> bins = getConstantIntValue(access.extent(own));
      return bins && *bins < tripsOf(range.begin, range.end).value_or(0) / 2 &&
             !linearize(access.index(own)).terms.contains(anchor->index);
    };
    for (Access access : Access::under(statement)) {
      if (trial.spared.contains(access.array()) || access.array().getDefiningOp<ir::TableOp>())
        continue;
      for (unsigned own = 0; own < access.rank() && !axis.cuts(access); ++own)
        if (dependsOn(access.index(own), anchor->index, statement) && !isBin(access, own) &&
            isNear(spreadFromAnchor(anchor->form(), access, own, statement)))
          axis.fields[access.array()] = own;
    }
  }

  std::optional<Obstacle> findPeriod(GridAxis &axis) const {
    axis.period = {};
    for (Operation *statement : statements)
      for (Access read : axis.accessesUnder(statement)) {
        if (read.rule(axis.of(read)) != ir::Rule::Periodic || axis.period)
          continue;
        axis.period = read.extent(axis.of(read));
        std::string wraps = "wraps round `" + read.label().str() + "`, ";
        if (!isKnownAtEntry(axis.period))
          return Obstacle{statement, read.array(), wraps + "whose shape depends on data"};
        for (auto [field, own] : axis.fields)
          if (!isSameIndex(ir::extentsOf(field)[own], axis.period))
            return Obstacle{statement, field,
                            wraps + "and `" + nameOf(field).str() + "` has another extent"};
      }
    return std::nullopt;
  }

  Merit judge(ArrayRef<GridAxis> grid) const {
    Merit merit;
    for (Operation *statement : statements) {
      llvm::SetVector<Value> fields;
      for (Access access : grid[0].accessesUnder(statement))
        fields.insert(access.array());
      if (fields.empty())
        continue;
      Placement placement(statement, grid);
      if (placement.obstacle)
        return {placement.obstacle};
      merit.farReads += placement.farReads.size();
      if (!sweepsField(statement, grid[0]))
        for (const Stance &stance : placement.stances)
          merit.openLinks +=
              llvm::count_if(stance.links, [](const Link &link) { return !link.spread.isFixed(); });
      merit.keepsContractions &= !isContraction(statement) || placement.keepsContraction();
      if (!placement.hasRanges())
        continue;
      double points = guessPoints(statement->getRegion(0).getArguments()), trips = 1;
      for (Operation *op = statement; (op = op->getParentOfType<LoopLikeOpInterface>());)
        trips *=
            isa<scf::ForOp>(op) ? guessPoints(cast<scf::ForOp>(op).getInductionVar()) : usualTrips;
      for (Value field : fields) {
        double cells = std::min(points, guessCells(field));
        merit.work += trips * cells;
        merit.gridCells = std::max(merit.gridCells, cells);
      }
    }
    return merit;
  }

  /// Among equals the earlier wins, which is the slower axis of the larger array.
  static void rank(std::vector<Trial> &trials) {
    double most = 0;
    for (const Trial &trial : trials)
      most = std::max(most, trial.length() > 1 ? trial.merit.work : 0);
    auto keyOf = [&](const Trial &trial) {
      return std::tuple(trial.length() > 1, std::min(trial.merit.work, closeEnough * most),
                        trial.merit.keepsContractions, trial.merit.farReads == 0,
                        trial.length() >= longAxis);
    };
    for (Trial &trial : std::exchange(trials, {}))
      insertInOrder(trials, std::move(trial), keyOf);
  }

  static bool isLarge(Value array, const Trial &trial) {
    return 2 * guessCells(array) >
           (trial.merit.work > 0 ? trial.merit.gridCells : guessCells(trial.seed));
  }

  /// Cuts the large arrays that no statement ties to the others, where that costs nothing.
  void addStragglers(Trial &trial, ArrayRef<GridAxis> taken = {}) {
    for (Value array : arrays)
      for (unsigned axis : llvm::seq(ir::extentsOf(array).size())) {
        if (trial.axis.fields.contains(array) || trial.spared.contains(array) ||
            !isLarge(array, trial))
          break;
        if (llvm::any_of(taken, [&](const GridAxis &each) { return each.cutsAlong(array, axis); }))
          continue;
        Trial wider = trial;
        wider.axis.fields[array] = axis;
        wider.merit = spreadAndJudge(wider);
        if (wider.merit.obstacle)
          stragglers.insert({array, *wider.merit.obstacle});
        else if (wider.merit.work >= trial.merit.work &&
                 wider.merit.farReads <= trial.merit.farReads &&
                 wider.merit.openLinks <= trial.merit.openLinks &&
                 wider.merit.keepsContractions >= trial.merit.keepsContractions)
          trial = std::move(wider);
      }
  }

  /// A field must have every axis. A profile along one of them is small enough to stay whole.
  void addAxis(Grid &grid, Trial &trial) {
    addStragglers(trial, grid.axes);
    SmallVector<GridAxis, 3> axes = grid.axes;
    axes.push_back(trial.axis);
    auto lacksAxis = [&](auto &field) {
      return !grid.isField(field.first) || !trial.axis.fields.contains(field.first) ||
             llvm::is_contained(grid.axesOf(field.first), trial.axis.fields[field.first]);
    };
    auto isProfile = [&](Value array) {
      return !isLarge(array, trial) && llvm::none_of(array.getUsers(), [](Operation *user) {
        return !isa<ir::ReadOp>(user) && user->getParentOfType<LoopLikeOpInterface>();
      });
    };
    for (auto &field : grid.axes[0].fields)
      if (lacksAxis(field) && !isProfile(field.first))
        return;
    for (GridAxis &axis : axes)
      axis.fields.remove_if(lacksAxis);
    if (!axes[0].fields.empty() && !judge(axes).obstacle)
      grid.axes = std::move(axes);
  }

  void explainWholeArrays(Grid &grid, const Trial &trial) const {
    for (const auto *reasons : {&trial.spared, &hopeless, &stragglers})
      for (const auto &[array, obstacle] : *reasons)
        if (!grid.obstacle && !grid.isField(array) && isLarge(array, trial)) {
          grid.obstacle = obstacle;
          grid.obstacle->array = array;
          grid.forbidsRanks = reasons != &stragglers;
        }
  }

  SmallVector<Operation *> statements, pairs;
  /// The largest first.
  SmallVector<Value> arrays;
  /// Arrays that cannot be cut along any axis, and arrays that cannot be cut with the others.
  llvm::MapVector<Value, Obstacle> hopeless, stragglers;
};

} // namespace

Grid chooseGrid(func::FuncOp function, unsigned maxAxes) {
  return Chooser(function).choose(maxAxes);
}

} // namespace hpk::compiler::pieces
