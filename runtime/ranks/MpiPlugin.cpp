// Ranks that are processes of MPI. This file alone makes up libhpk_mpi.so.
//
// A rank that fails sends every other a notice, which they look for while they wait. An error in
// MPI itself, like a killed process, leaves no way to agree, so MPI ends the job for those.
#include "runtime/ranks/Mpi.h"

#include <algorithm>
#include <cstdlib>
#include <dlfcn.h>
#include <mpi.h>
#include <utility>

namespace hpk::ranks {
namespace {

enum Tag : uint8_t { Data, Notice };

/// MPI counts in `int`, so a longer message goes in parts.
constexpr size_t mostBytesInPart = size_t{1} << 30;

bool isRunning() {
  int started = 0, ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started && !ended;
}

void requireRunning() {
  if (!isRunning())
    throw Error(HPK_UNAVAILABLE, "the queue is in a team of MPI's, but MPI has been finalized");
}

/// Its messages cannot meet the program's. The program may have asked MPI to return its errors, but
/// nothing here could go on after one.
MPI_Comm duplicateOf(MPI_Comm given) {
  MPI_Comm own = MPI_COMM_NULL;
  if (MPI_Comm_dup(given, &own) != MPI_SUCCESS)
    throw Error(HPK_UNAVAILABLE, "MPI cannot duplicate the communicator");
  MPI_Comm_set_errhandler(own, MPI_ERRORS_ARE_FATAL);
  return own;
}

/// Open MPI and MPICH each have some of these queries, depending on the release.
bool saysYes(const char *query) {
  auto *ask = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, query));
  return ask && ask() == 1;
}

Membership membershipIn(MPI_Comm world) {
  Membership place;
  MPI_Comm_rank(world, &place.rank);
  MPI_Comm_size(world, &place.size);
  MPI_Comm node;
  MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, place.rank, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &place.localRank);
  MPI_Comm_size(node, &place.localSize);
  MPI_Comm_free(&node);
  return place;
}

class MpiRank final : public Communicator {
public:
  /// Takes over `world`.
  explicit MpiRank(MPI_Comm world)
      : Communicator(membershipIn(world)), world(world), sent(size), received(size) {}
  ~MpiRank() override {
    if (isRunning())
      MPI_Comm_free(&world);
  }

  bool reaches(const core::Device &device) const override {
    return device.kind() == core::DeviceKind::Hip
               ? knowsHip
               : device.kind() == core::DeviceKind::Cuda && knowsCuda;
  }

  void send(int to, Buffer buffer) override {
    startParts(buffer, MPI_PROC_NULL, [&](char *data, int bytes, MPI_Request *request) {
      MPI_Isend(data, bytes, MPI_BYTE, to, Data, world, request);
      ++sent[to][Data];
    });
  }

  void receive(int from, Buffer buffer) override {
    startParts(buffer, from, [&](char *data, int bytes, MPI_Request *request) {
      MPI_Irecv(data, bytes, MPI_BYTE, from, Data, world, request);
      ++received[from][Data];
    });
  }

  void wait() override {
    withGpu([&] {
      while (!haveFinished())
        checkNotices();
    });
    forgetParts();
  }

  void poll() override {
    withGpu([&] { checkNotices(); });
  }

  std::optional<Failure> agree(const std::optional<Failure> &own) override try {
    requireRunning();
    std::optional<Failure> verdict;
    withGpu([&] {
      if (own)
        sendNotices();
      int mine = own ? rank : size, first = size;
      MPI_Allreduce(&mine, &first, 1, MPI_INT, MPI_MIN, world);
      if (first == size)
        return;
      dropMessages();
      verdict = shareFailure(first, own.value_or(Failure(first, HPK_OK, "")));
    });
    return verdict;
  } catch (const std::bad_alloc &) {
    MPI_Abort(world, EXIT_FAILURE); // The others would wait for ever.
    throw;
  }

private:
  /// The messages between this rank and another, for each tag.
  using Counts = std::array<int64_t, 2>;

  struct PartInFlight {
    Buffer buffer;
    /// MPI_PROC_NULL for one that is sent.
    int source;
  };

  template <typename Start>
  void startParts(const Buffer &buffer, int source, const Start &start) {
    requireRunning();
    if (buffer.isOnGpu())
      gpu = buffer.device;
    size_t offset = 0;
    do {
      size_t bytes = std::min(buffer.bytes - offset, mostBytesInPart);
      parts.push_back({buffer, source});
      withGpu([&] { start(buffer.data() + offset, int(bytes), &requests.emplace_back()); });
      offset += bytes;
    } while (offset < buffer.bytes);
  }

  /// MPI works on a GPU's memory through the thread's current device. If that is broken, the action
  /// runs without it, or the other ranks would never hear of this one again.
  template <typename Action>
  void withGpu(const Action &action) {
    if (!gpu)
      return action();
    bool hasBegun = false;
    try {
      gpu->driver().whileCurrent([&] {
        hasBegun = true;
        action();
      });
    } catch (const Error &) {
      if (hasBegun)
        throw;
      action();
    }
  }

  bool haveFinished() {
    int done = 0;
    MPI_Testall(int(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
    return done;
  }

  void forgetParts() {
    requests.clear();
    parts.clear();
    gpu = nullptr;
  }

  void checkNotices() {
    int hasCome = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, Notice, world, &hasCome, MPI_STATUS_IGNORE);
    if (hasCome)
      throw Interruption();
  }

  void sendNotices() {
    for (int other = 0; other < size; ++other)
      if (other != rank) {
        parts.push_back({{}, MPI_PROC_NULL});
        MPI_Isend(nullptr, 0, MPI_BYTE, other, Notice, world, &requests.emplace_back());
        ++sent[other][Notice];
      }
  }

  /// A send cannot be taken back, so each rank learns how many are on their way and discards them.
  void dropMessages() {
    // The last first, so that a message cannot slip to a later receive of another size.
    for (size_t index = parts.size(); index-- > 0;)
      if (parts[index].source != MPI_PROC_NULL && requests[index] != MPI_REQUEST_NULL) {
        MPI_Status status;
        int isCancelled = 0;
        MPI_Cancel(&requests[index]);
        MPI_Wait(&requests[index], &status);
        MPI_Test_cancelled(&status, &isCancelled);
        received[parts[index].source][Data] -= isCancelled;
      }

    std::vector<Counts> due(size);
    MPI_Alltoall(sent.data(), 2, MPI_INT64_T, due.data(), 2, MPI_INT64_T, world);
    for (int from = 0; from < size; ++from)
      for (Tag tag : {Data, Notice})
        for (; received[from][tag] < due[from][tag]; ++received[from][tag])
          discard(from, tag);
    MPI_Waitall(int(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    forgetParts();
  }

  void discard(int from, Tag tag) {
    MPI_Status status;
    int bytes = 0;
    MPI_Probe(from, tag, world, &status);
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    auto scratch = std::make_unique_for_overwrite<char[]>(bytes);
    MPI_Recv(scratch.get(), bytes, MPI_BYTE, from, tag, world, MPI_STATUS_IGNORE);
  }

  Failure shareFailure(int root, Failure failure) {
    MPI_Bcast(&failure, sizeof failure, MPI_BYTE, root, world);
    return failure;
  }

  MPI_Comm world;
  const bool knowsCuda = saysYes("MPIX_Query_cuda_support");
  const bool knowsHip = saysYes("MPIX_Query_rocm_support") || saysYes("MPIX_Query_hip_support");
  /// Those that have been started.
  std::vector<Counts> sent, received;
  std::vector<PartInFlight> parts;
  /// One for each part.
  std::vector<MPI_Request> requests;
  /// Null unless a part lies on one.
  const core::Device *gpu = nullptr;
};

std::shared_ptr<Communicator> start() {
  int granted = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
  return std::make_shared<MpiRank>(duplicateOf(MPI_COMM_WORLD));
}

std::shared_ptr<Communicator> join(int64_t handle) {
  if (!isRunning())
    throw Error(HPK_UNAVAILABLE, "MPI has not been started, or this program has another MPI than "
                                 "the one that the runtime was built with");
  MPI_Comm given = std::in_range<MPI_Fint>(handle) ? MPI_Comm_f2c(MPI_Fint(handle)) : MPI_COMM_NULL;
  // Open MPI gives a null pointer for a number that it does not know.
  bool isKnown = given != MPI_COMM_NULL && given != MPI_Comm();
  int isBetweenGroups = 0;
  if (isKnown)
    MPI_Comm_test_inter(given, &isBetweenGroups);
  if (!isKnown || isBetweenGroups)
    throw Error(HPK_INVALID_ARGUMENT,
                std::to_string(handle) + " is not the handle of an MPI intracommunicator");
  return std::make_shared<MpiRank>(duplicateOf(given));
}

} // namespace
} // namespace hpk::ranks

extern "C" HPK_API const hpk::ranks::MpiPlugin exported asm(HPK_MPI_PLUGIN){
    hpk::ranks::start, hpk::ranks::join, [] { MPI_Finalize(); }};
