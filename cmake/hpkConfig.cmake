# find_package(hpk) gives the targets hpk::runtime, hpk::jit, hpk::hpkc and hpk::hpk-run, and
#
#   hpk_add_library(NAME [STATIC | SHARED] SOURCES FILE.hpk... [TARGETS TARGET...]
#                   [KERNELS KERNEL...] [DEFINES NAME=VALUE...] [OPTIONS WORD...]
#                   [PREFIX TEXT])
#
# docs/installing.md tells more.
if(CMAKE_VERSION VERSION_LESS 3.21)
  set(hpk_FOUND FALSE)
  set(hpk_NOT_FOUND_MESSAGE "hpk needs CMake 3.21 or newer")
  return()
endif()
cmake_policy(VERSION 3.21)
include(${CMAKE_CURRENT_LIST_DIR}/hpkTargets.cmake)

# Has the library build the Fortran module `hpk`, once for the whole project.
function(_hpk_link_fortran_runtime library)
  if(NOT TARGET hpk_fortran)
    get_target_property(includes hpk::runtime INTERFACE_INCLUDE_DIRECTORIES)
    set(modules ${CMAKE_CURRENT_BINARY_DIR}/hpk_fortran.hpk)
    add_library(hpk_fortran STATIC ${includes}/hpk/hpk.f90)
    set_target_properties(hpk_fortran PROPERTIES
      Fortran_MODULE_DIRECTORY ${modules} POSITION_INDEPENDENT_CODE ON)
    target_include_directories(hpk_fortran PUBLIC $<BUILD_INTERFACE:${modules}>)
    target_link_libraries(hpk_fortran PUBLIC hpk::runtime)
  endif()
  target_link_libraries(${library} PUBLIC hpk_fortran)
endfunction()

# Adds STEM.o, STEM.h and perhaps STEM.f90 in `folder`. The other arguments are for hpkc.
function(_hpk_add_kernel library folder stem source targets with_fortran)
  set(out ${folder}/${stem})
  set(outputs ${out}.o ${out}.h)
  set(write_module "")
  if(with_fortran)
    list(APPEND outputs ${out}.f90)
    set(write_module COMMAND hpk::hpkc ${source} ${ARGN} -o ${out}.f90)
  endif()
  list(JOIN targets , target_list)
  list(FILTER targets INCLUDE REGEX ^/)
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND hpk::hpkc ${source} ${ARGN} --target ${target_list} -o ${out}.o --depfile ${out}.d
    ${write_module}
    DEPENDS ${source} ${targets} $<TARGET_FILE:hpk::hpkc>
    DEPFILE ${out}.d
    COMMENT "Compiling the HPK kernel ${stem}"
    VERBATIM)
  target_sources(${library} PRIVATE ${outputs})
endfunction()

# Two objects with one function would link quietly from archives, and the first serve both callers.
function(_hpk_claim_function library function)
  string(MAKE_C_IDENTIFIER "HPK_KERNEL_${function}_NEEDS_A_PREFIX" property)
  get_property(is_claimed TARGET ${library} PROPERTY INTERFACE_${property} SET)
  if(is_claimed)
    message(FATAL_ERROR "hpk_add_library(${library}): two sources have the kernel `${function}`")
  endif()
  set_property(TARGET ${library} PROPERTY INTERFACE_${property} ${library})
  set_property(TARGET ${library} APPEND PROPERTY COMPATIBLE_INTERFACE_STRING ${property})
endfunction()

# A source that is generated later is taken to be named after its kernel.
function(_hpk_last_kernel source result)
  cmake_path(GET source STEM LAST_ONLY name)
  if(EXISTS ${source})
    file(READ ${source} text)
    string(REGEX REPLACE "//[^\r\n]*" "" text "${text}")
    if(text MATCHES "^(.*[^A-Za-z0-9_])?kernel[ \t\r\n]+([A-Za-z0-9_]+)")
      set(name ${CMAKE_MATCH_2})
    endif()
  endif()
  set(${result} ${name} PARENT_SCOPE)
endfunction()

function(hpk_add_library library)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PREFIX" "SOURCES;TARGETS;KERNELS;DEFINES;OPTIONS")
  set(here "hpk_add_library(${library})")
  list(LENGTH arg_SOURCES source_count)
  if(NOT TARGET hpk::hpkc)
    message(FATAL_ERROR "${here}: this installation was built without hpkc")
  elseif(NOT "${arg_UNPARSED_ARGUMENTS}" MATCHES "^(STATIC|SHARED|)$")
    message(FATAL_ERROR "${here}: `${arg_UNPARSED_ARGUMENTS}` is unexpected; files follow SOURCES")
  elseif(source_count EQUAL 0)
    message(FATAL_ERROR "${here}: no SOURCES are given")
  elseif(DEFINED arg_KERNELS AND source_count GREATER 1)
    message(FATAL_ERROR "${here}: KERNELS chooses from one source, but ${source_count} are given")
  endif()

  set(targets "")
  foreach(target IN LISTS arg_TARGETS)
    if(target MATCHES [./]) # A file that describes one.
      cmake_path(ABSOLUTE_PATH target NORMALIZE)
    endif()
    list(APPEND targets ${target})
  endforeach()
  if(NOT targets)
    set(targets cpu)
  endif()
  list(TRANSFORM arg_DEFINES PREPEND -D)
  if(DEFINED arg_PREFIX)
    list(APPEND arg_OPTIONS --prefix ${arg_PREFIX})
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${library}.hpk)
  add_library(${library} ${arg_UNPARSED_ARGUMENTS})
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${folder}>)
  target_link_libraries(${library} PUBLIC hpk::runtime m)
  set(with_fortran OFF)
  if(CMAKE_Fortran_COMPILER_LOADED)
    set(with_fortran ON)
    set_target_properties(${library} PROPERTIES Fortran_MODULE_DIRECTORY ${folder})
    _hpk_link_fortran_runtime(${library})
  elseif(CMAKE_C_COMPILER_LOADED)
    set_target_properties(${library} PROPERTIES LINKER_LANGUAGE C)
  else()
    set_target_properties(${library} PROPERTIES LINKER_LANGUAGE CXX)
  endif()

  set(stems "")
  foreach(source IN LISTS arg_SOURCES)
    if(NOT source MATCHES "\\.hpk$")
      message(FATAL_ERROR "${here}: `${source}` is neither a keyword nor a .hpk file")
    endif()
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source STEM LAST_ONLY stem)
    if(stem IN_LIST stems)
      message(FATAL_ERROR "${here}: two sources would have the header ${stem}.h")
    endif()
    list(APPEND stems ${stem})
    if(NOT DEFINED arg_KERNELS)
      _hpk_last_kernel(${source} kernel)
      _hpk_claim_function(${library} ${arg_PREFIX}${kernel})
      _hpk_add_kernel(${library} ${folder} ${arg_PREFIX}${stem} ${source} "${targets}"
                      ${with_fortran} ${arg_DEFINES} ${arg_OPTIONS})
    endif()
    foreach(kernel IN LISTS arg_KERNELS)
      _hpk_claim_function(${library} ${arg_PREFIX}${kernel})
      _hpk_add_kernel(${library} ${folder} ${arg_PREFIX}${kernel} ${source} "${targets}"
                      ${with_fortran} --kernel ${kernel} ${arg_DEFINES} ${arg_OPTIONS})
    endforeach()
  endforeach()
endfunction()
