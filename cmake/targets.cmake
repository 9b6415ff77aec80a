# Settings that every target but the warden shares.
add_library(common INTERFACE)
target_include_directories(common INTERFACE "${PROJECT_SOURCE_DIR}")
target_include_directories(common SYSTEM INTERFACE "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(common INTERFACE
  absl::statusor absl::strings absl::str_format absl::time
  nlohmann_json::nlohmann_json protobuf::libprotobuf Threads::Threads)
if(AGENT_VAULT_SANITIZE)
  # Optimising the checks would take longer than running them does.
  target_compile_options(common INTERFACE -O0 -g1 -fsanitize=${AGENT_VAULT_SANITIZE}
    -fno-sanitize-recover=all -fno-omit-frame-pointer
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  target_link_options(common INTERFACE -fsanitize=${AGENT_VAULT_SANITIZE})
  if(AGENT_VAULT_SANITIZE STREQUAL "thread")
    # Or protobuf's headers give its maps a field that Debian's library lacks.
    # The standard library still needs to know.
    target_compile_options(common INTERFACE -U__SANITIZE_THREAD__ -D_GLIBCXX_TSAN=1)
  endif()
endif()

# With the C library's allocator, a sixth of a verification is malloc and free.
add_library(fast_malloc INTERFACE)
if(NOT AGENT_VAULT_SANITIZE)
  target_link_libraries(fast_malloc INTERFACE ${MIMALLOC})
endif()

# Parsing these again for each file would be most of the build. They are
# compiled once, with any further ones that follow the target's name.
function(av_precompiled_headers name)
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/${name}.cc" CONTENT "")
  add_library(${name} OBJECT "${PROJECT_BINARY_DIR}/generated/${name}.cc")
  target_link_libraries(${name} PRIVATE common)
  target_precompile_headers(${name} PRIVATE
    <algorithm> <chrono> <condition_variable> <filesystem> <functional> <map>
    <mutex> <set> <thread> <absl/status/statusor.h> <absl/strings/str_format.h>
    <absl/strings/str_join.h> <absl/strings/str_split.h> <absl/time/time.h>
    <google/protobuf/map_field_inl.h> <google/protobuf/message.h>
    <nlohmann/json.hpp> ${ARGN})
endfunction()
av_precompiled_headers(headers)

function(av_configure name)
  cmake_parse_arguments(arg "" "" "SOURCES;LINK" ${ARGN})
  target_sources(${name} PRIVATE ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC common ${arg_LINK})
  target_precompile_headers(${name} REUSE_FROM headers)
endfunction()

# av_library(NAME SOURCES file... LINK target...), and the same for a program.
function(av_library name)
  add_library(${name} STATIC)
  av_configure(${name} ${ARGN})
endfunction()

function(av_program name)
  add_executable(${name})
  av_configure(${name} ${ARGN})
endfunction()

# av_folder(FOLDER [SOURCES generated...] LINK target...): a library of the folder's .cc
# files, but for main.cc. It is named after its path: services/gateway/gate is gateway_gate.
function(av_folder folder)
  get_filename_component(path "${folder}" ABSOLUTE)
  file(RELATIVE_PATH name "${PROJECT_SOURCE_DIR}" "${path}")
  string(REGEX REPLACE "^(lib|services)/" "" name "${name}")
  string(REPLACE "/" "_" name "${name}")
  file(GLOB sources CONFIGURE_DEPENDS "${path}/*.cc")
  list(REMOVE_ITEM sources "${path}/main.cc")
  av_library(${name} SOURCES ${sources} ${ARGN})
  # Most of a file's build time goes to its headers, so a folder's files are compiled
  # together. Their file-local names must therefore differ.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
endfunction()

# Sets `out` to the C++ made from `proto`, a path below `root`. With GRPC, that
# is the service's stubs instead of the messages.
function(av_generate out root proto)
  set(generated "${PROJECT_BINARY_DIR}/generated")
  string(REGEX REPLACE "\\.proto$" "" stem "${generated}/${proto}")
  set(flags --cpp_out=${generated})
  if("GRPC" IN_LIST ARGN)
    string(APPEND stem ".grpc")
    set(flags --grpc_out=${generated}
              --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  add_custom_command(
    OUTPUT "${stem}.pb.cc" "${stem}.pb.h"
    COMMAND protobuf::protoc -I "${PROJECT_SOURCE_DIR}/proto" -I "${root}" ${flags} "${root}/${proto}"
    DEPENDS "${root}/${proto}"
    COMMENT "Generating C++ from ${proto}")
  set_source_files_properties("${stem}.pb.cc" PROPERTIES
    COMPILE_OPTIONS -w SKIP_UNITY_BUILD_INCLUSION ON)
  set(${out} ${${out}} "${stem}.pb.cc" PARENT_SCOPE)
endfunction()

# Sets `out` to a source that defines `function`, which `header` declares: the
# text of each further argument's file, by its path below `base`.
function(av_embed out function header base)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  foreach(path ${ARGN})
    file(READ "${path}" text)
    file(RELATIVE_PATH name "${base}" "${path}")
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set(source "${PROJECT_BINARY_DIR}/generated/${function}.cc")
  configure_file("${PROJECT_SOURCE_DIR}/cmake/embedded.cc.in" "${source}" @ONLY)
  set_source_files_properties("${source}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set(${out} "${source}" PARENT_SCOPE)
endfunction()
