// Collects the description of a sweep, decides whether it is resident or streamed, and ends it.
#include "runtime/pieces/Pieces.h"

#include "runtime/core/Status.h"
#include "runtime/pieces/ForcedSlabs.h"
#include "runtime/pieces/Parking.h"
#include "runtime/pieces/Room.h"
#include "runtime/pieces/Streamed.h"
#include "runtime/ranks/Collectives.h"
#include "runtime/ranks/Lockstep.h"

namespace hpk::pieces {
namespace {

[[noreturn]] void reject(const std::string &message) { throw Error(HPK_INVALID_ARGUMENT, message); }

Shape shapeOf(const core::ArrayShape &given) {
  if (given.extents.size() > HPK_COPY_MAX_RANK)
    reject(std::string("`") + given.name + "` has too many axes");
  core::bytesOf(given, HPK_OUT_OF_MEMORY);
  return {given.name, given.elementBytes, {given.extents.begin(), given.extents.end()}};
}

} // namespace

Distances distancesAt(const int64_t *list, int32_t axes) {
  Distances distances{};
  for (int side = 0; side < 2 * axes; ++side)
    distances[side] = std::clamp<int64_t>((&core::required(list, "distances"))[side], 0, HPK_FAR);
  return distances;
}

Pieces::Pieces(core::Call &call, const ranks::Grid &grid, int32_t axes, const Distances &growth,
               const std::string &obstacle)
    : axes(axes), obstacle(obstacle.empty() ? "" : "\n" + obstacle), site(call, grid, growth) {}

/// Refuses overlaps: one array's results would reach the store while another is still read from it.
void Pieces::place(const Shape &shape, const hpk_store &store, bool isWritten) {
  if (!store.data)
    return;
  auto start = reinterpret_cast<intptr_t>(store.data);
  Span bytes{start, start + shape.wholeBytes()};
  for (const Placed &other : placed)
    if ((isWritten || other.isWritten) && !intersect(bytes, other.bytes).empty())
      reject("`" + shape.name + "` overlaps `" + other.name + "`, and the kernel writes `" +
             (isWritten ? shape.name : other.name) + "`");
  placed.push_back({shape.name, bytes, isWritten});
  if (isWritten)
    site.call.device.kept.forget(store.data, bytes.size());
}

hpk_array &Pieces::load(const core::ArrayShape &given, const hpk_store &store, bool isWritten) {
  Shape shape = shapeOf(given);
  place(shape, store, isWritten);
  hpk_array &array = site.call.create(given);
  if (site.call.isDoomed())
    return array;
  Rows rows = Rows::dense(&site.call.device, array.data, shape.whole(), shape.elementBytes);
  Remote remote = remoteStore(site.call.device, store, shape.name, rows.cells, rows.elementBytes);
  if (remote.read) {
    array.pristine = false;
    site.link.fetch(rows, remote);
  } else {
    site.call.arrays.zero(array);
  }
  if (isWritten)
    written.push_back({&array, rows, remote});
  return array;
}

void Pieces::finish() {
  // Threads share a store, which the slowest may still be reading until they have met.
  ranks::meetAtEnd(site.team);
  for (const auto &[array, rows, store] : written)
    if (site.team.rank == 0 && store.write)
      site.link.send(rows.denseAt(rows.device, array->data), store);
  site.link.drain();
}

void Pieces::createField(int64_t number, const core::ArrayShape &given, const int64_t *arrayAxes) {
  Shape shape = shapeOf(given);
  shape.periodic = site.decomposition.grid().periodic;
  for (int axis = 0; axis < axes; ++axis) {
    auto own = size_t(arrayAxes[axis]);
    if (own >= shape.extents.size() || std::ranges::count(shape.axes, own) > 0)
      reject("`" + shape.name + "` has no axis of its own for each of the grid's");
    if (shape.periodic[axis] && shape.extents[own] != site.decomposition.grid().extents[axis])
      reject("`" + shape.name + "` differs from the grid along an axis that wraps round");
    shape.axes.push_back(own);
  }
  if (number < 0 ||
      !site.fields.try_emplace(number, site.call.device, number, shape, site.own).second)
    reject("`" + shape.name + "` cannot be field " + std::to_string(number));
}

Field &Pieces::field(int64_t number) {
  auto found = site.fields.find(number);
  if (found == site.fields.end())
    reject("there is no field " + std::to_string(number));
  return found->second;
}

void Pieces::bindField(int64_t number, const hpk_store &store, bool isWritten) {
  place(field(number).shape, store, isWritten);
  field(number).bind(store, isWritten);
}

void Pieces::releaseField(int64_t number) {
  site.fields.erase(field(number).number);
  site.exchange.noteChanged(number);
}

void Pieces::beginSweep(int64_t place, Span steps, const int64_t *reach, const int64_t *growth) {
  if (tasks)
    reject("a sweep begins before the last has ended");
  sweep = {place, steps, distancesAt(reach, axes), distancesAt(growth, axes)};
  gathers.clear();
}

void Pieces::use(int64_t number, int32_t flags, const int64_t *halo) {
  Field &used = field(number);
  if (!used.shape.hasSlices())
    flags &= ~HPK_USE_SLICED;
  // A window that no step sets stands for the field afterwards, so it must have the contents.
  if (!(flags & HPK_USE_WRITTEN))
    flags |= HPK_USE_READ;
  const Use &use = sweep.uses.emplace_back(Use{&used, flags, distancesAt(halo, axes)});
  for (size_t side = 0; side < use.halo.size(); ++side)
    sweep.reach[side] = std::max(sweep.reach[side], use.halo[side]);
}

void Pieces::useSlice(int64_t number, int64_t step, int64_t slice, int32_t flags) {
  auto use = std::ranges::find(sweep.uses, &field(number), &Use::field);
  if (use == sweep.uses.end())
    reject("the sweep names a slice of `" + field(number).shape.name + "`, but does not use it");
  use->addSlice(step, slice, flags);
}

void Pieces::gather(hpk_array &array, const ranks::MergeRule &rule) {
  gathers.emplace_back(site.call.queue, array, rule);
}

int32_t Pieces::next() {
  site.call.heedInterrupter();
  if (!tasks)
    tasks.emplace(runSweep());
  int32_t task = tasks->next();
  if (task == HPK_TASK_NONE) {
    tasks.reset();
    sweep = {};
    gathers.clear();
  }
  return task;
}

Tasks Pieces::runSweep() {
  std::vector<int64_t> key = situation();
  ranks::meetAtSweep(site.team, sweep.site, sweep.steps, key);
  if (!sweep.steps.empty()) {
    if (!plans.contains(key)) {
      Plan plan;
      co_yield choosePlan(plan);
      plans.emplace(key, std::move(plan));
    }
    if (site.call.isDoomed())
      co_return;
    for (ranks::Gather &each : gathers)
      each.begin();
    const Plan &plan = plans.at(key);
    if (const auto *slabs = std::get_if<SlabPlan>(&plan))
      co_yield sweepStreamed(site, sweep, *slabs);
    else
      co_yield resident.run(sweep, std::get<ResidentPlan>(plan));
    for (ranks::Gather &each : gathers)
      each.finish();
  }
  auto isLast = [](const Use &use) { return use.has(HPK_USE_LAST); };
  if (std::ranges::any_of(sweep.uses, isLast) && !site.call.isDoomed())
    co_yield endUses();
}

/// All that a plan depends on. It is the same on every rank, so they all plan or none does.
std::vector<int64_t> Pieces::situation() const {
  std::vector<int64_t> numbers = sweep.signature();
  int64_t whole = int64_t(site.call.arrays.liveBytes()) + rehearsedBytes();
  for (const auto &[number, field] : site.fields) {
    whole -= field.window ? int64_t(field.window->array->capacity) : 0;
    numbers.push_back(field.isOver ? 0 : field.shape.wholeBytes());
  }
  numbers.push_back(whole);
  return numbers;
}

bool Pieces::allAgree(bool holds) {
  return ranks::joinInteger(site.team, HPK_JOIN_MIN, holds) != 0;
}

Tasks Pieces::choosePlan(Plan &plan) {
  constexpr size_t mostPlans = 256;
  if (plans.size() >= mostPlans)
    plans.clear();
  int64_t others = site.call.isDoomed() ? heldAtDoom + rehearsedBytes() : site.bytesOfOthers();
  site.checkTurns(sweep, /*isStreamed=*/false);
  ResidentPlan staying;
  co_yield resident.plan(sweep, site.budget.resident - others, staying);

  if (!allAgree(others + staying.bytes <= site.budget.resident && !forcedSlabs())) {
    site.checkTurns(sweep, /*isStreamed=*/true);
    SlabPlan slabs;
    co_yield planStreaming(site, sweep, others, slabs);
    if (allAgree(others + slabs.bytes() <= site.budget.most)) {
      checkRoom(site, sweep, slabs, staying.bytes);
      plan = std::move(slabs);
      co_return;
    }
    if (!allAgree(others + staying.bytes <= site.budget.most)) {
      auto largest = [&](int64_t bytes) {
        return ranks::joinInteger(site.team, HPK_JOIN_MAX, bytes);
      };
      int64_t streamed = largest(slabs.bytes()), stays = largest(staying.bytes);
      lackMemoryForSlabs(std::min(streamed, stays), others);
    }
  }
  if (resident.adopt(staying))
    plans.clear();
  plan = staying;
}

/// Resident fields go first, which leaves room for decoding the others.
Tasks Pieces::endUses() {
  std::vector<Field *> ending;
  for (const Use &use : sweep.uses)
    if (use.has(HPK_USE_LAST) && !std::exchange(use.field->isOver, true))
      ending.push_back(use.field);
  std::ranges::partition(ending, &Field::isChanged);
  for (Field *field : ending) {
    bool isInBacking = !field->isChanged;
    field->deliver(site.link);
    field->window.reset();
    if (isInBacking && field->backing.delivers)
      co_yield unpack(site, *field, everywhere, /*delivers=*/true);
    field->zero();
    field->backing.discard();
  }
}

/// Other ranks would not know that this one's halos are gone.
void Pieces::makeRoom() {
  if (!tasks && site.team.size == 1)
    site.evictAll();
}

int64_t Pieces::rehearsedBytes() const {
  return site.call.isDoomed() ? int64_t(site.call.arrays.rehearsal().liveBytes()) : 0;
}

// A team stops at the first shortage, since its ranks need not all meet the same.

void Pieces::lackMemory(const Error &cause) {
  if (tasks || site.team.size > 1)
    throw Error(cause.status, cause.what() + obstacle);
  heldAtDoom = site.bytesOfOthers();
  site.call.doom();
}

void Pieces::lackMemoryForSlabs(int64_t bytes, int64_t others) {
  if (others + bytes > neededBytes) {
    neededBytes = others + bytes;
    wholeBytes = others;
  }
  if (site.team.size > 1)
    throw shortage();
  if (!site.call.isDoomed()) {
    heldAtDoom = others;
    site.call.doom();
  }
}

Error Pieces::shortage() const {
  int64_t needed = neededBytes, whole = wholeBytes;
  if (site.call.isDoomed())
    if (auto peak = heldAtDoom + int64_t(site.call.arrays.rehearsal().peakBytes()); peak > needed)
      needed = whole = peak;
  std::string bytes = std::to_string(needed), most = std::to_string(site.budget.most);
  std::string message =
      "out of memory on " + site.call.device.name() + ": this needs " + bytes + " bytes";
  if (needed == whole)
    message += " for arrays that stay whole";
  else if (whole == 0)
    message += " even in the thinnest slabs";
  else
    message +=
        " even in the thinnest slabs, " + std::to_string(whole) + " of them for whole arrays";
  message += site.budget.isLimit
                 ? ", but the limit is " + most + "; try `--device-memory " + bytes + "` or more"
                 : ", but " + most + " are free";
  return {HPK_OUT_OF_MEMORY, message + obstacle};
}

} // namespace hpk::pieces
