// The programs in the manual are correct, and are laid out in the standard way.
#include "test/dsl/Support.h"

#include <fstream>

namespace hpk::dsl {
namespace {

TEST(Manual, ItsProgramsCheckAndAreFormatted) {
  std::ifstream manual(HPK_LANGUAGE_MANUAL);
  size_t programs = 0;
  for (std::string line; std::getline(manual, line);) {
    if (line != "```hpk")
      continue;
    std::string text;
    while (std::getline(manual, line) && line != "```")
      text += line + "\n";
    EXPECT_EQ(diagnose(text), "");
    EXPECT_EQ(format("t.hpk", text).value, text);
    ++programs;
  }
  EXPECT_GT(programs, 0U);
}

} // namespace
} // namespace hpk::dsl
