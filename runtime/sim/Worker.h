// Runs workgroups, one at a time, on one host thread.
#pragma once

#include "runtime/sim/AccessChecker.h"
#include "runtime/sim/Fiber.h"
#include "runtime/sim/Launch.h"
#include "runtime/sim/MatrixCore.h"
#include "runtime/sim/Random.h"
#include "runtime/sim/WaveOperations.h"

namespace hpk::sim {

/// Between two barriers the waves run in a random order, each as far as it can, and so do the
/// lanes of a wave. One fiber runs lane after lane until one has to wait; that lane keeps the
/// fiber, and another takes over. So a kernel that never waits needs a single one.
class Worker : Context {
public:
  Worker(const Target &target, const DeviceMemory &memory);

  /// Both must outlive the workgroups that are run. Resets the counters.
  void beginLaunch(const Launch &launch, const KernelCopy &kernel);
  /// Throws a Fault if the kernel is at fault.
  void runWorkgroup(const Axes &position, Random random);

  gpu::KernelCounters counters;

private:
  enum class State : uint8_t { Fresh, AtBarrier, AtWaveOperation, Done };
  struct Lane {
    std::array<unsigned, 3> position;
    State state;
    /// While it waits: where, and on which fiber.
    Site site;
    Fiber *fiber;
    /// At a wave operation: which, and how often the lane came to this site since the last barrier.
    WaveOperation operation;
    Multiply instruction;
    uint32_t turn;
  };

  void runIntervals(Random &random);
  bool passBarrier() const;
  void runWave(int wave);
  void runReadyLanes();
  LaneMask performWaveOperations();
  std::optional<Absence> multiply(LaneMask met);
  std::string describeLane(int lane, const char *awaited) const;

  int nextReadyLane() const;
  void enter(int laneOfWave);
  Fiber &idleFiber();
  void runFreshLanes();
  void switchLanes();
  void switchTo(Fiber &next);
  void wait(State state, Site site);

  static void onAccess(Context *, Address, Size bytes, Size alignment, Access, Site);
  static void onBarrier(Context *, Site);
  static void onWaveOperation(Context *, WaveOperation, void *operands, Site);
  static void onMultiply(Context *, Multiply, Site);

  int waveSize;
  AccessChecker checker;
  MatrixCore matrixCore;
  const Launch *launch = nullptr;
  const Kernel *kernel = nullptr;
  std::vector<Lane> lanes;
  std::vector<int> waveOrder;

  // The wave that is running.
  int firstLane = 0, laneRotation = 0;
  LaneMask ready = 0, atWaveOperation = 0;
  PerLane<void *> operands{};
  std::unordered_map<Site, PerLane<uint32_t>> turns;

  int runningLane = 0;
  Fiber scheduler;
  Fiber *runningFiber = &scheduler;
  /// What a lane threw, on its way to the scheduler.
  std::exception_ptr failure;
  std::vector<Fiber *> idleFibers;
  std::vector<std::unique_ptr<Fiber>> fibers;
};

} // namespace hpk::sim
