// Keeps drafts of output files until all are complete.
#include "runtime/run/OutputFiles.h"

#include "runtime/run/Messages.h"

namespace fs = std::filesystem;

namespace hpk::run {

bool isSameFile(const std::string &first, const std::string &second) {
  std::error_code error;
  if (fs::exists(first, error))
    return fs::is_regular_file(first, error) && fs::equivalent(first, second, error);
  auto resolve = [&](const std::string &path) {
    return fs::weakly_canonical(fs::absolute(path, error), error);
  };
  return resolve(first) == resolve(second) && !error;
}

OutputFiles::~OutputFiles() {
  DeferSignals defer;
  drafts.clear();
}

void OutputFiles::protect(const std::string &path, const std::string &role) {
  taken.emplace_back(path, role);
}

files::ByteSink OutputFiles::add(const std::string &path) {
  for (const auto &[other, role] : taken)
    if (isSameFile(path, other))
      throw UsageError("writing " + quote(path) + " would overwrite " + role);
  protect(path, "another output");

  DeferSignals defer;
  return [&draft = drafts.emplace_back(path)](std::string_view bytes) {
    // Pieces keep the wait short if a signal comes.
    constexpr size_t pieceBytes = 8 << 20;
    for (size_t done = 0; done < bytes.size(); done += pieceBytes) {
      DeferSignals deferAgain;
      draft.write(bytes.substr(done, pieceBytes));
    }
  };
}

void OutputFiles::commit() {
  DeferSignals defer;
  for (AtomicFile &draft : drafts)
    draft.finish();
  for (AtomicFile &draft : drafts)
    draft.commit();
  defer.forGood();
}

} // namespace hpk::run
