# find_package(gemmcrowd) gives the targets gemmcrowd::gemmcrowd, which is shared, and gemmcrowd::static.
# The paths follow this file, so the folder may be moved.

include(CMakeFindDependencyMacro)
find_dependency(OpenCL)

if(TARGET gemmcrowd::gemmcrowd)
  return()
endif()

get_filename_component(_gemmcrowd_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(gemmcrowd::gemmcrowd SHARED IMPORTED)
add_library(gemmcrowd::static STATIC IMPORTED)
set_target_properties(gemmcrowd::gemmcrowd gemmcrowd::static PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${_gemmcrowd_prefix}/include"
  INTERFACE_LINK_LIBRARIES OpenCL::OpenCL)
set_property(TARGET gemmcrowd::static APPEND PROPERTY INTERFACE_LINK_LIBRARIES @SYSTEM_LIBRARIES@)

if(WIN32)
  set_target_properties(gemmcrowd::gemmcrowd PROPERTIES
    IMPORTED_LOCATION "${_gemmcrowd_prefix}/lib/gemmcrowd.dll"
    IMPORTED_IMPLIB "${_gemmcrowd_prefix}/lib/gemmcrowd.dll.lib")
  set_target_properties(gemmcrowd::static PROPERTIES IMPORTED_LOCATION "${_gemmcrowd_prefix}/lib/gemmcrowd.lib")
else()
  set_target_properties(gemmcrowd::gemmcrowd PROPERTIES
    IMPORTED_LOCATION "${_gemmcrowd_prefix}/lib/libgemmcrowd${CMAKE_SHARED_LIBRARY_SUFFIX}")
  set_target_properties(gemmcrowd::static PROPERTIES IMPORTED_LOCATION "${_gemmcrowd_prefix}/lib/libgemmcrowd.a")
endif()

unset(_gemmcrowd_prefix)
