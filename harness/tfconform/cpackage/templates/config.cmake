get_filename_component(_tensorflow_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET tensorflow::tensorflow)
  add_library(tensorflow::tensorflow SHARED IMPORTED)
  set_target_properties(tensorflow::tensorflow PROPERTIES
    IMPORTED_LOCATION "${_tensorflow_prefix}/lib/libtensorflow.so.@VERSION@"
    INTERFACE_INCLUDE_DIRECTORIES "${_tensorflow_prefix}/include")
endif()

unset(_tensorflow_prefix)
