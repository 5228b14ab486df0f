// The text of <hpk/device.h>, which the build turns into a string literal.
#include "runtime/support/DeviceHeader.h"

namespace hpk {

std::string_view deviceHeader() {
  return
#include "DeviceHeader.inc"
      ;
}

} // namespace hpk
