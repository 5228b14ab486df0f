// Runs workgroups, one at a time, on one host thread.
#include "runtime/sim/Worker.h"

#include "runtime/sim/Fault.h"

#include <algorithm>
#include <utility>

namespace hpk::sim {

Worker::Worker(const Target &target, const DeviceMemory &memory)
    : Context{.access = onAccess,
              .barrier = onBarrier,
              .meet = onMeet,
              .await = onAwait,
              .multiply = onMultiply},
      waveSize(target.waveSize), checker(target, memory), matrixCore(target) {}

void Worker::beginLaunch(const Launch &next, const KernelCopy &copy) {
  launch = &next;
  kernel = &copy.entry;
  // A linked kernel reports only its atomics, and nothing tells where its LDS lies.
  access = next.module() ? onAccess : [](Context *, Address, Size, Size, Access, Site) {};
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

void Worker::runWorkgroup(const Axes &position, Random random, Stalls &stalls) {
  std::ranges::copy(position, workgroup);
  for (Lane &lane : lanes)
    lane.state = State::Fresh;
  checker.beginWorkgroup();
  try {
    do
      runInterval(random, stalls);
    while (passBarrier());
  } catch (...) {
    // Some are in the middle of a lane.
    held.clear();
    idleFibers.clear();
    fibers.clear();
    throw;
  }
}

//===--- Who runs when --------------------------------------------------------------------------===

void Worker::runInterval(Random &random, Stalls &stalls) {
  for (int number = 0; number < int(waveOrder.size()); ++number) {
    waveOrder[number] = number;
    std::swap(waveOrder[number], waveOrder[random.below(number + 1)]);
  }
  for (int number : waveOrder) {
    LaneMask all = firstLanes(std::min(waveSize, int(lanes.size()) - number * waveSize));
    wave = {.firstLane = number * waveSize,
            .rotation = int(random.below(maxWaveSize)),
            .lanes = all,
            .ready = all};
    runWave();
  }
  resumeHeldWaves(stalls);
  checker.endInterval(counters);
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

void Worker::runWave() {
  wave.awaited = {};
  switchLanes();
  if (failure)
    std::rethrow_exception(std::exchange(failure, nullptr));
  checker.endWave(counters);
  if (wave.awaited.flag) {
    held.push_back(wave);
  } else if (wave.atOperation) {
    int lane = wave.firstLane + std::countr_zero(wave.atOperation);
    rejectDivergence(lane, lanes[lane].team, lanes[lane].site);
  }
}

void Worker::resumeHeldWaves(Stalls &stalls) {
  while (!held.empty()) {
    auto next = std::ranges::find_if(held, &Awaited::hasCome, &WaveState::awaited);
    if (next != held.end()) {
      wave = *next;
      held.erase(next);
      runWave();
      continue;
    }
    std::vector<Awaited> flags(held.size());
    std::ranges::transform(held, flags.begin(), &WaveState::awaited);
    if (!stalls.waitForAny(flags))
      throw EndlessWait(held[0].awaiter, lanes[held[0].awaiter].site,
                        "endless wait: it needs a flag to reach " + std::to_string(flags[0].value) +
                            " from " + std::to_string(flags[0].seen()) +
                            ", but no other wave that has started can go on");
  }
}

void Worker::rejectDivergence(int lane, LaneMask team, Site site) const {
  int absent = 0;
  forEachLane(team, [&](int laneOfWave) {
    const Lane &other = lanes[wave.firstLane + laneOfWave];
    if (!(wave.atOperation & laneBit(laneOfWave)) || other.site != site || other.team != team)
      absent = wave.firstLane + laneOfWave;
  });
  throw Fault(lane, site,
              "divergent wave operation: it needs " + describeLane(absent, "wave operation"));
}

std::string Worker::describeLane(int lane, const char *awaited) const {
  return "lane " + std::to_string(lane) +
         (lanes[lane].state == State::Done ? ", which has ended without reaching this "
                                           : ", which waits elsewhere than at this ") +
         awaited;
}

//===--- Teams ----------------------------------------------------------------------------------===

LaneMask Worker::teamOf(int width, Site site) const {
  if (width == wholeWave)
    return wave.lanes;
  int first = int(laneInWave) & -width;
  if (first + width > std::countr_one(wave.lanes))
    throw Fault(runningLane, site,
                "divergent wave operation: it needs lane " + std::to_string(first + width - 1) +
                    " of its wave, which has no such lane");
  return firstLanes(width) << first;
}

/// If so, the team is ready again. If not, this returns once the last lane has been there.
bool Worker::arrivesLast(LaneMask team, Site site) {
  lanes[runningLane].team = team;
  LaneMask others = team & ~laneBit(int(laneInWave));
  bool isLast = (wave.atOperation & others) == others;
  if (isLast)
    forEachLane(others, [&](int laneOfWave) {
      const Lane &other = lanes[wave.firstLane + laneOfWave];
      isLast &= other.site == site && other.team == team;
    });
  if (isLast) {
    wave.atOperation &= ~others;
    wave.ready |= others;
  } else {
    wave.atOperation |= laneBit(int(laneInWave));
    wait(State::AtWaveOperation, site);
  }
  return isLast;
}

void Worker::perform(TeamOperation operation, LaneMask team) {
  Lane *first = &lanes[wave.firstLane];
  if (operation == TeamOperation::Sync) {
    checker.syncTeam(wave.firstLane + std::countr_zero(team), std::popcount(team));
  } else if (operation == TeamOperation::Ballot) {
    // Other teams may or may not be there on a GPU.
    Word votes = ~team;
    forEachLane(team, [&](int lane) { votes |= first[lane].value << lane; });
    forEachLane(team, [&](int lane) { first[lane].value = votes; });
  } else {
    PerLane<Word> values; // NOLINT(*-member-init): only the team's are used.
    forEachLane(team, [&](int lane) { values[lane] = first[lane].value; });
    forEachLane(team, [&](int lane) { first[lane].value = values[first[lane].source]; });
  }
}

//===--- Switching between lanes ----------------------------------------------------------------===

int Worker::nextReadyLane() const {
  return (std::countr_zero(std::rotr(wave.ready, wave.rotation)) + wave.rotation) &
         (maxWaveSize - 1);
}

void Worker::enter(int laneOfWave) {
  wave.ready &= ~laneBit(laneOfWave);
  laneInWave = laneOfWave;
  runningLane = wave.firstLane + laneOfWave;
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
      while (wave.ready && lanes[wave.firstLane + nextReadyLane()].state == State::Fresh) {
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
  if (!wave.ready || wave.awaited.flag)
    return switchTo(scheduler);
  int next = nextReadyLane();
  const Lane &lane = lanes[wave.firstLane + next];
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

Word Worker::onMeet(Context *context, TeamOperation operation, int width, Word value, int source,
                    Site site) {
  auto &self = static_cast<Worker &>(*context);
  LaneMask team = self.teamOf(width, site);
  if (operation == TeamOperation::Shuffle &&
      (unsigned(source) >= maxWaveSize || !(team & laneBit(source))))
    throw Fault(self.runningLane, site,
                "divergent wave operation: it needs lane " + std::to_string(source) +
                    " of its wave, which is not in its team");
  Lane &lane = self.lanes[self.runningLane];
  lane.value = value;
  lane.source = source;
  if (self.arrivesLast(team, site))
    self.perform(operation, team);
  return lane.value;
}

void Worker::onAwait(Context *context, const int *flag, int value, Site site) {
  auto &self = static_cast<Worker &>(*context);
  onAccess(context, Address(flag), sizeof *flag, sizeof *flag, Access::AtomicRead, site);
  if (Awaited awaited{flag, value}; !awaited.hasCome()) {
    // Lanes of this wave may have left operands here, which other waves would overwrite.
    MatrixRegisters operands = self.matrix;
    self.wave.awaited = awaited;
    self.wave.awaiter = self.runningLane;
    self.wave.rotation = int(self.laneInWave);
    self.wave.ready |= laneBit(int(self.laneInWave));
    self.wait(State::AtFlag, site);
    self.matrix = operands;
  }
}

void Worker::onMultiply(Context *context, Multiply instruction, Site site) {
  auto &self = static_cast<Worker &>(*context);
  if (self.arrivesLast(self.teamOf(self.waveSize, site), site))
    self.counters.matrixFlops +=
        self.matrixCore.multiply(instruction, self.matrix, self.wave.firstLane, site);
}

} // namespace hpk::sim
