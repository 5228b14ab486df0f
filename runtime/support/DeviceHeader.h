// The text of <hpk/device.h>, built in so that kernels compile where no headers are installed.
#pragma once

#include <string_view>

namespace hpk {

std::string_view deviceHeader();

} // namespace hpk
