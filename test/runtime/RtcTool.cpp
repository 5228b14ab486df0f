// hpk-rtc: compiles a file as the runtime would for a GPU, so that tests can do so without one.
#include "runtime/gpu/Rtc.h"
#include "runtime/support/Error.h"
#include "runtime/support/Files.h"

#include <iostream>

int main(int argc, char **argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 5 || (words[0] != "hip" && words[0] != "cuda") || words[3] != "-o") {
    std::cerr << "usage: hpk-rtc hip|cuda ARCHITECTURE FILE.hip -o OUT\n";
    return 2;
  }
  try {
    using hpk::gpu::Rtc;
    Rtc rtc = words[0] == "hip" ? Rtc::forHip() : Rtc::forCuda();
    hpk::writeFileAtomically(words[4], rtc.compile(hpk::readFile(words[2]), words[1]));
    return 0;
  } catch (const hpk::Error &error) {
    std::cerr << "hpk-rtc: error: " << error.what() << "\n";
    return 1;
  }
}
