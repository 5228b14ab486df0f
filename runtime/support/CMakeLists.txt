set(device_header ${PROJECT_SOURCE_DIR}/runtime/include/hpk/device.h)
add_custom_command(
  OUTPUT DeviceHeader.inc
  COMMAND ${CMAKE_COMMAND} -DINPUT=${device_header} -DOUTPUT=DeviceHeader.inc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/EmbedText.cmake
  DEPENDS ${device_header} EmbedText.cmake
  VERBATIM)

find_program(HPK_CLANG NAMES clang++-22 clang++ DOC "The clang++ that compiles kernels at run time")

add_library(hpk_support STATIC
  BuildId.cpp Cache.cpp DeviceHeader.cpp DeviceHeader.inc Files.cpp Process.cpp)
target_include_directories(hpk_support PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(Process.cpp PROPERTIES
  COMPILE_DEFINITIONS HPK_BUILD_CLANG="$<$<BOOL:${HPK_CLANG}>:${HPK_CLANG}>")
# Cache keys hold the build id.
target_link_options(hpk_support INTERFACE LINKER:--build-id)
