set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# The services spend their time in their libraries and the kernel, and -O1
# compiles far sooner than -O2.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O1)
  add_compile_definitions(NDEBUG)
endif()

add_compile_options(-pthread -Wall -Wextra -Wno-missing-field-initializers
                    -fstack-protector-strong -fstack-clash-protection)
add_compile_definitions(_GLIBCXX_ASSERTIONS
                        AGENT_VAULT_VERSION="${PROJECT_VERSION}")
add_link_options(LINKER:--as-needed,-z,relro,-z,now)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 raises these falsely inside std::string.
  add_compile_options(-Wno-restrict -Wno-array-bounds)
endif()
if(AGENT_VAULT_WERROR)
  add_compile_options(-Werror)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # With these, precompiled headers are cached too, and checkouts share the cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_SLOPPINESS=pch_defines,time_macros "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
