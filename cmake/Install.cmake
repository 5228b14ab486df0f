# What `cmake --install` and CPack lay down. Nothing in it knows the prefix, so it can be moved.
#
# The component `runtime` is all that compiled kernels need. `compiler` is the rest.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(libdir ${CMAKE_INSTALL_LIBDIR})
if(IS_ABSOLUTE ${libdir})
  cmake_path(RELATIVE_PATH libdir BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
endif()

# hpk_install(TARGET NAME COMPONENT): users' CMake knows it as hpk::NAME.
function(hpk_install target name component)
  get_target_property(type ${target} TYPE)
  set(rpath $ORIGIN)
  if(type STREQUAL EXECUTABLE)
    set(rpath $ORIGIN/../${libdir})
  endif()
  # The link path adds LLVM's folder, which the loader does not search.
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name} INSTALL_RPATH ${rpath} INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} EXPORT hpk
    RUNTIME DESTINATION bin COMPONENT ${component}
    LIBRARY DESTINATION ${libdir} COMPONENT ${component} NAMELINK_COMPONENT compiler
    INCLUDES DESTINATION include)
endfunction()

# hpk_install_pkg_config(NAME DESCRIPTION LIBRARIES)
function(hpk_install_pkg_config name description libraries)
  file(RELATIVE_PATH to_prefix /prefix/${libdir}/pkgconfig /prefix)
  string(REGEX REPLACE /$ "" to_prefix ${to_prefix})
  configure_file(cmake/hpk.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${libdir}/pkgconfig COMPONENT compiler)
endfunction()

hpk_install(hpk_runtime runtime runtime)
hpk_install(hpk-run hpk-run runtime)
if(TARGET hpk_mpi)
  set_target_properties(hpk_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS hpk_mpi LIBRARY DESTINATION ${libdir} COMPONENT runtime)
endif()
install(FILES LICENSE DESTINATION share/doc/hpkc RENAME copyright COMPONENT runtime)

# Generated HIP source includes the headers that programs do not.
install(DIRECTORY runtime/include/hpk DESTINATION include COMPONENT compiler)
install(FILES runtime/fortran/hpk.f90 DESTINATION include/hpk COMPONENT compiler)
hpk_install_pkg_config(hpk "What kernels compiled by hpkc link to" "-lhpk_runtime -lm")

if(HPK_BUILD_COMPILER)
  hpk_install(hpkc hpkc compiler)
  hpk_install(hpk_jit jit compiler)
  install(DIRECTORY jit/include/hpk DESTINATION include COMPONENT compiler)
  hpk_install_pkg_config(hpk-jit "Compiles HPK kernels inside a program" "-lhpk_jit -lhpk_runtime")
  install(FILES editors/hpk.tmLanguage.json DESTINATION share/hpk COMPONENT compiler)
  foreach(program hpkc hpk-run)
    install(FILES completion/hpkc.bash DESTINATION share/bash-completion/completions
            RENAME ${program} COMPONENT compiler)
  endforeach()
  install(FILES completion/_hpkc DESTINATION share/zsh/site-functions COMPONENT compiler)
  install(DIRECTORY docs examples DESTINATION share/doc/hpkc COMPONENT compiler
          PATTERN __pycache__ EXCLUDE)
endif()
if(SKBUILD)
  include(cmake/ForWheel.cmake)
endif()

set(cmakedir ${libdir}/cmake/hpk)
write_basic_package_version_file(hpkConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT hpk FILE hpkTargets.cmake NAMESPACE hpk:: DESTINATION ${cmakedir} COMPONENT compiler)
install(FILES cmake/hpkConfig.cmake ${PROJECT_BINARY_DIR}/hpkConfigVersion.cmake
        DESTINATION ${cmakedir} COMPONENT compiler)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME hpkc)
set(CPACK_PACKAGE_CONTACT "The hpkc maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "compiler for stencils, convolutions and sparse factorizations")
set(CPACK_PACKAGE_DESCRIPTION "One HPK source file becomes HIP kernels for AMD and NVIDIA GPUs, and
vectorised, threaded code for the CPU.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# hpkc runs clang to link libraries and to build kernels for `sim`, and lld for AMD code objects.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-22, lld-22")
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/ForDebian.cmake)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
include(CPack)
