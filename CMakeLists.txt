cmake_minimum_required(VERSION 3.25)
project(agent_vault VERSION 0.1.0 LANGUAGES C CXX)

option(AGENT_VAULT_TESTS "Build the unit tests and benchmarks" ON)
option(AGENT_VAULT_CLI_ONLY "Build only the agent-vault command, as for an auditor" OFF)
option(AGENT_VAULT_WERROR "Treat warnings as errors" OFF)
set(AGENT_VAULT_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

# CMake otherwise pads a build's RUNPATH with an empty entry, which has the loader take
# libraries from the working directory.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(proto)
add_subdirectory(lib)
add_subdirectory(cli)
add_custom_target(programs DEPENDS agent-vault)

if(NOT AGENT_VAULT_CLI_ONLY)
  foreach(service ledger planner executor gateway)
    add_subdirectory(services/${service})
    add_dependencies(programs agent-vault-${service})
  endforeach()
  add_dependencies(programs agent-vault-warden)

  if(AGENT_VAULT_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(bench)
  endif()
endif()

include(cmake/install.cmake)
