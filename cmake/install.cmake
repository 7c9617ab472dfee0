# What `cmake --install`, the .deb and the wheel hold.

# The installed library keeps to the build of OpenBLAS that it was linked with.
set_target_properties(pinnace command PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

if(SKBUILD)
  set_property(TARGET pinnace PROPERTY VERSION) # a wheel has no links
  set_property(TARGET pinnace PROPERTY SOVERSION)
  install(TARGETS pinnace LIBRARY DESTINATION pinnace)
  install(TARGETS command RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  if(PINNACE_CUDA)
    install(TARGETS cuda_module LIBRARY DESTINATION pinnace)
  endif()
  return()
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_custom_command(
  OUTPUT pinnace.1 DEPENDS command cmake/manual.cmake packaging/pinnace.1.in VERBATIM
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:command> -DVERSION=${PROJECT_VERSION} -DOUTPUT=pinnace.1
          -DTEMPLATE=${PROJECT_SOURCE_DIR}/packaging/pinnace.1.in -P ${PROJECT_SOURCE_DIR}/cmake/manual.cmake)
add_custom_target(manual ALL DEPENDS pinnace.1)

# Relative paths, so that the installed tree can be moved.
file(RELATIVE_PATH library_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH prefix_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
set_target_properties(command PROPERTIES INSTALL_RPATH "$ORIGIN/${library_from_command}")
configure_file(packaging/pinnace.pc.in pinnace.pc @ONLY)
write_basic_package_version_file(pinnace-config-version.cmake COMPATIBILITY SameMinorVersion)

set(package_files ${CMAKE_INSTALL_LIBDIR}/cmake/pinnace)
install(TARGETS command)
install(TARGETS pinnace EXPORT pinnace-config FILE_SET HEADERS)
if(PINNACE_CUDA)
  install(TARGETS cuda_module LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(EXPORT pinnace-config NAMESPACE pinnace:: DESTINATION ${package_files})
install(FILES ${PROJECT_BINARY_DIR}/pinnace-config-version.cmake DESTINATION ${package_files})
install(FILES ${PROJECT_BINARY_DIR}/pinnace.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/pinnace.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/pinnace.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME pinnace)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/pinnace)
install(DIRECTORY docs/ TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The Pinnace project")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The pinnace command, and its library for C.")
set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0-openmp)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# GCC 16 may bring a libgomp and a libstdc++ that no package owns. Depend on Debian's, which are enough.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
