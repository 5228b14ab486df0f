// Counts what a sweep is sure to leave off the device, and compares that with what is free there.
#include "runtime/pieces/Room.h"

#include "runtime/support/Error.h"

namespace hpk::pieces {
namespace {

/// Temporaries and packing may make the arrays far larger than the room that they take. Beyond this
/// factor a size is taken to be mistyped, even if the sweep keeps nothing.
constexpr int64_t mostTimesOver = 256;

int64_t ownBytes(const Field &field, int64_t slices) {
  return field.shape.bytesAt(field.backing.own, only(0)) * slices;
}

/// Last contents go straight to the store, so a field may pass through without taking any room.
int64_t slicesKept(const Sweep &sweep, const Use &use, const SlabPlan &plan) {
  if (!use.has(HPK_USE_SLICED)) {
    bool isReadAgain = use.has(HPK_USE_READ) && plan.tiling.steps < sweep.steps.size();
    bool isKept = use.has(HPK_USE_WRITTEN) && (isReadAgain || !use.has(HPK_USE_LAST));
    return isKept ? use.field->shape.slices().size() : 0;
  }
  return std::ranges::count_if(
      use.work(sweep.steps, sweep.steps.end).slices,
      [](const SliceWork::Slice &slice) { return slice.isWritten && !slice.isLast; });
}

/// Nobody knows how far lossless planes will shrink, so they count for nothing.
int64_t bytesAdded(const Sweep &sweep, const Use &use, const SlabPlan &plan) {
  const Backing &backing = use.field->backing;
  int64_t slices = slicesKept(sweep, use, plan), bytes = ownBytes(*use.field, slices);
  if (plan.packs && backing.layout && bytes > 0)
    bytes =
        hasFixedSize(*backing.layout) ? slices * backing.layout->bytes(backing.own[0].size()) : 0;
  return std::max<int64_t>(bytes - backing.shelvedBytes(), 0);
}

/// Whether a store shows that the grid is meant to be so large.
bool hasVoucher(const Site &site, int64_t residentBytes) {
  return std::ranges::any_of(site.fields, [&](const auto &entry) {
    const Field &field = entry.second;
    return (field.backing.store.read || field.backing.delivers) &&
           ownBytes(field, field.shape.slices().size()) >= residentBytes / mostTimesOver;
  });
}

std::string largestOf(const Sweep &sweep) {
  auto bytesOf = [](const Use &use) { return use.field->shape.wholeBytes(); };
  auto largest = std::ranges::max_element(sweep.uses, {}, bytesOf);
  if (largest == sweep.uses.end())
    return "";
  return " (`" + largest->field->shape.name + "` has " + std::to_string(bytesOf(*largest)) + ")";
}

} // namespace

void checkRoom(const Site &site, const Sweep &sweep, const SlabPlan &plan, int64_t residentBytes) {
  // So little is soon written, and then the disk tells for itself.
  constexpr int64_t leastChecked = 1 << 30;
  if (residentBytes < leastChecked)
    return;
  std::optional<FreeRoom> room = freeRoom(site.call.device);
  if (!room)
    return;
  double share = room->bytes / site.team.localSize;
  int64_t bytes = 0;
  for (const Use &use : sweep.uses)
    bytes += bytesAdded(sweep, use, plan);
  if (double(residentBytes) > share * mostTimesOver && !hasVoucher(site, residentBytes))
    bytes = residentBytes;
  if (double(bytes) > share)
    throw Error(HPK_OUT_OF_MEMORY, "out of memory: the arrays need " + std::to_string(bytes) +
                                       " bytes" + largestOf(sweep) + ", but " +
                                       std::to_string(int64_t(share)) + " are free " + room->where +
                                       "; check the sizes, or set HPK_SCRATCH to a larger disk");
}

} // namespace hpk::pieces
