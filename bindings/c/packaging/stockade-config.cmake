# find_package(stockade) gives stockade::stockade, which is the shared library, and stockade::static.

if(NOT TARGET stockade::stockade)
  get_filename_component(_stockade_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

  add_library(stockade::stockade SHARED IMPORTED)
  set_target_properties(stockade::stockade PROPERTIES
    IMPORTED_LOCATION "${_stockade_prefix}/lib/libstockade.so"
    IMPORTED_SONAME libstockade.so
    INTERFACE_INCLUDE_DIRECTORIES "${_stockade_prefix}/include")

  add_library(stockade::static STATIC IMPORTED)
  set_target_properties(stockade::static PROPERTIES
    IMPORTED_LOCATION "${_stockade_prefix}/lib/libstockade.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_stockade_prefix}/include"
    INTERFACE_LINK_LIBRARIES "pthread;dl;m"
    INTERFACE_LINK_OPTIONS "LINKER:--gc-sections,-z,nodelete")

  unset(_stockade_prefix)
endif()
