// The state of <hpk/pieces.h> in one call: its fields, its whole arrays, and the sweep under way.
#pragma once

#include "runtime/pieces/Resident.h"
#include "runtime/pieces/SlabPlan.h"
#include "runtime/ranks/Gather.h"

#include <variant>

namespace hpk::pieces {

/// Each operation is that of <hpk/pieces.h>.
class Pieces : public core::Extension {
public:
  Pieces(core::Call &call, const ranks::Grid &grid, int32_t axes, const Distances &growth,
         const std::string &obstacle);

  hpk_array &load(const core::ArrayShape &shape, const hpk_store &store, bool written);

  void createField(int64_t number, const core::ArrayShape &shape, const int64_t *arrayAxes);
  /// Throws if there is none.
  Field &field(int64_t number);
  void bindField(int64_t number, const hpk_store &store, bool written);
  void releaseField(int64_t number);

  void beginSweep(int64_t place, Span steps, const int64_t *reach, const int64_t *growth);
  void use(int64_t number, int32_t flags, const int64_t *halo);
  void useSlice(int64_t number, int64_t step, int64_t slice, int32_t flags);
  void gather(hpk_array &array, const ranks::MergeRule &rule);
  int32_t next();

  const Visit &visit() const { return site.visit; }

  void makeRoom() override;
  void lackMemory(const Error &cause) override;
  Error shortage() const override;
  void finish() override;

private:
  using Plan = std::variant<ResidentPlan, SlabPlan>;

  struct Loaded {
    hpk_array *array;
    Rows rows;
    Remote store;
  };
  /// A store in the host's memory.
  struct Placed {
    std::string name;
    Span bytes;
    bool isWritten;
  };

  void place(const Shape &shape, const hpk_store &store, bool isWritten);
  Tasks runSweep();
  Tasks choosePlan(Plan &plan);
  Tasks endUses();
  std::vector<int64_t> situation() const;
  bool allAgree(bool holds);
  void lackMemoryForSlabs(int64_t bytes, int64_t others);
  int64_t rehearsedBytes() const;

  const int32_t axes;
  /// Empty, or a line of its own.
  const std::string obstacle;
  Site site;
  Resident resident{site};
  std::vector<Loaded> written;
  std::vector<Placed> placed;
  std::map<std::vector<int64_t>, Plan> plans;

  /// For a shortage: the most that a sweep needs, and how much of that is for whole arrays.
  int64_t neededBytes = 0, wholeBytes = 0;
  /// What the device held when the call was doomed, apart from fields.
  int64_t heldAtDoom = 0;

  Sweep sweep;
  std::vector<ranks::Gather> gathers;
  /// Set from the first task of a sweep to its end.
  std::optional<Tasks> tasks;
};

/// The list of distances for a grid of so many axes.
Distances distancesAt(const int64_t *list, int32_t axes);

} // namespace hpk::pieces
