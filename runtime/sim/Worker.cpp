// Runs workgroups, one at a time, on one host thread.
#include "runtime/sim/Worker.h"

#include "runtime/sim/Fault.h"

#include <algorithm>
#include <utility>

namespace hpk::sim {

Worker::Worker(const Target &target, const DeviceMemory &memory)
    : Context{.access = onAccess,
              .barrier = onBarrier,
              .waveOperation = onWaveOperation,
              .multiply = onMultiply},
      waveSize(target.waveSize), checker(target, memory), matrixCore(target) {}

void Worker::beginLaunch(const Launch &next, const KernelCopy &copy) {
  launch = &next;
  kernel = &copy.entry;
  counters = {};
  checker.beginLaunch(copy);
  for (int axis = 0; axis < 3; ++axis) {
    workgroupThreads[axis] = next.workgroup[axis];
    gridThreads[axis] = next.workgroup[axis] * next.grid[axis];
  }
  lanes.clear();
  for (unsigned z = 0; z < workgroupThreads[2]; ++z)
    for (unsigned y = 0; y < workgroupThreads[1]; ++y)
      for (unsigned x = 0; x < workgroupThreads[0]; ++x)
        lanes.push_back({.position = {x, y, z}});
  waveOrder.resize((lanes.size() + waveSize - 1) / waveSize);
}

void Worker::runWorkgroup(const Axes &position, Random random) {
  std::ranges::copy(position, workgroup);
  for (Lane &lane : lanes)
    lane.state = State::Fresh;
  checker.beginWorkgroup();
  try {
    runIntervals(random);
  } catch (...) {
    // Some are in the middle of a lane.
    idleFibers.clear();
    fibers.clear();
    throw;
  }
}

//===--- Who runs when --------------------------------------------------------------------------===

void Worker::runIntervals(Random &random) {
  do {
    for (int wave = 0; wave < int(waveOrder.size()); ++wave) {
      waveOrder[wave] = wave;
      std::swap(waveOrder[wave], waveOrder[random.below(wave + 1)]);
    }
    for (int wave : waveOrder) {
      laneRotation = int(random.below(maxWaveSize));
      runWave(wave);
    }
    checker.endInterval(counters);
  } while (passBarrier());
}

/// False if every lane has ended.
bool Worker::passBarrier() const {
  auto waiter = std::ranges::find(lanes, State::AtBarrier, &Lane::state);
  if (waiter == lanes.end())
    return false;
  auto stray = std::ranges::find_if(lanes, [&](const Lane &lane) {
    return lane.state != State::AtBarrier || lane.site != waiter->site;
  });
  if (stray != lanes.end())
    throw Fault(int(waiter - lanes.begin()), waiter->site,
                "divergent barrier: it waits for " +
                    describeLane(int(stray - lanes.begin()), "barrier"));
  return true;
}

void Worker::runWave(int wave) {
  firstLane = wave * waveSize;
  ready = firstLanes(std::min(waveSize, int(lanes.size()) - firstLane));
  atWaveOperation = 0;
  turns.clear();
  for (runReadyLanes(); atWaveOperation; runReadyLanes())
    ready = performWaveOperations();
  checker.endWave(counters);
}

void Worker::runReadyLanes() {
  switchLanes();
  if (failure)
    std::rethrow_exception(std::exchange(failure, nullptr));
}

/// Lanes meet if they are at one site for the same time, so that a group of lanes that runs ahead
/// is not mixed up with the others. Returns the lanes that may go on.
LaneMask Worker::performWaveOperations() {
  LaneMask served = 0;
  std::optional<Absence> absence;
  for (LaneMask left = atWaveOperation; left;) {
    const Lane &first = lanes[firstLane + std::countr_zero(left)];
    LaneMask met = 0;
    forEachLane(left, [&](int laneOfWave) {
      const Lane &lane = lanes[firstLane + laneOfWave];
      if (lane.site == first.site && lane.turn == first.turn)
        met |= laneBit(laneOfWave);
    });
    left &= ~met;
    if (std::optional<Absence> missing =
            first.operation == WaveOperation::Multiply ? multiply(met) : permute(met, operands))
      absence = absence.value_or(*missing);
    else
      served |= met;
  }

  if (!served) {
    int lane = firstLane + absence->lane, absent = absence->absentLane;
    bool exists = absent >= 0 && absent < waveSize && firstLane + absent < int(lanes.size());
    throw Fault(
        lane, lanes[lane].site,
        "divergent wave operation: it needs " +
            (exists ? describeLane(firstLane + absent, "wave operation")
                    : "lane " + std::to_string(absent) + " of its wave, which has no such lane"));
  }
  atWaveOperation &= ~served;
  return served;
}

std::optional<Absence> Worker::multiply(LaneMask met) {
  if (met != firstLanes(waveSize))
    return Absence{std::countr_zero(met), std::countr_one(met)};
  const Lane &lane = lanes[firstLane];
  counters.matrixFlops += matrixCore.multiply(lane.instruction, matrix, firstLane, lane.site);
  return std::nullopt;
}

std::string Worker::describeLane(int lane, const char *awaited) const {
  return "lane " + std::to_string(lane) +
         (lanes[lane].state == State::Done ? ", which has ended without reaching this "
                                           : ", which waits elsewhere than at this ") +
         awaited;
}

//===--- Switching between lanes ----------------------------------------------------------------===

int Worker::nextReadyLane() const {
  return (std::countr_zero(std::rotr(ready, laneRotation)) + laneRotation) & (maxWaveSize - 1);
}

void Worker::enter(int laneOfWave) {
  ready &= ~laneBit(laneOfWave);
  laneInWave = laneOfWave;
  runningLane = firstLane + laneOfWave;
  std::ranges::copy(lanes[runningLane].position, thread);
}

Fiber &Worker::idleFiber() {
  if (idleFibers.empty())
    return *fibers.emplace_back(
        std::make_unique<Fiber>([this] { runFreshLanes(); }, fibers.size()));
  Fiber *fiber = idleFibers.back();
  idleFibers.pop_back();
  return *fiber;
}

void Worker::runFreshLanes() {
  try {
    while (true) {
      while (ready && lanes[firstLane + nextReadyLane()].state == State::Fresh) {
        enter(nextReadyLane());
        kernel->run(kernel->function, this, launch->arguments());
        lanes[runningLane].state = State::Done;
      }
      idleFibers.push_back(runningFiber);
      switchLanes();
    }
  } catch (const std::exception &) {
    failure = std::current_exception();
  }
  switchTo(scheduler);
}

/// Straight to the next lane that is ready, or after the last one to the scheduler.
void Worker::switchLanes() {
  if (!ready)
    return switchTo(scheduler);
  int next = nextReadyLane();
  const Lane &lane = lanes[firstLane + next];
  if (lane.state == State::Fresh)
    return switchTo(idleFiber());
  enter(next);
  switchTo(*lane.fiber);
}

void Worker::switchTo(Fiber &next) { std::exchange(runningFiber, &next)->switchTo(next); }

void Worker::wait(State state, Site site) {
  Lane &lane = lanes[runningLane];
  lane.state = state;
  lane.site = site;
  lane.fiber = runningFiber;
  switchLanes();
}

//===--- What kernels call ----------------------------------------------------------------------===

void Worker::onAccess(Context *context, Address address, Size bytes, Size alignment, Access kind,
                      Site site) {
  auto &self = static_cast<Worker &>(*context);
  if (!self.checker.passesQuickly({self.runningLane, address, bytes, alignment, kind, site}) &&
      bytes != 0 && !self.runningFiber->stackHolds(address, bytes))
    self.checker.check({self.runningLane, address, bytes, alignment, kind, site});
}

void Worker::onBarrier(Context *context, Site site) {
  static_cast<Worker &>(*context).wait(State::AtBarrier, site);
}

void Worker::onWaveOperation(Context *context, WaveOperation operation, void *operands, Site site) {
  auto &self = static_cast<Worker &>(*context);
  Lane &lane = self.lanes[self.runningLane];
  lane.operation = operation;
  lane.turn = self.turns[site][self.laneInWave]++;
  self.operands[self.laneInWave] = operands;
  self.atWaveOperation |= laneBit(int(self.laneInWave));
  self.wait(State::AtWaveOperation, site);
}

void Worker::onMultiply(Context *context, Multiply instruction, Site site) {
  auto &self = static_cast<Worker &>(*context);
  Lane &lane = self.lanes[self.runningLane];
  lane.operation = WaveOperation::Multiply;
  lane.instruction = instruction;
  lane.turn = 0; // It needs the whole wave, so no lane can run ahead.
  self.atWaveOperation |= laneBit(int(self.laneInWave));
  self.wait(State::AtWaveOperation, site);
}

} // namespace hpk::sim
