cmake_minimum_required(VERSION 3.25)
project(agent_vault VERSION 0.1.0 LANGUAGES C CXX)

option(AGENT_VAULT_TESTS "Build the unit tests and benchmarks" ON)
option(AGENT_VAULT_WERROR "Treat warnings as errors" OFF)
set(AGENT_VAULT_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(proto)
add_subdirectory(lib)
add_subdirectory(services/ledger)
add_subdirectory(services/planner)
add_subdirectory(services/executor)
add_subdirectory(services/gateway)
add_subdirectory(cli)

add_custom_target(programs DEPENDS
  agent-vault agent-vault-ledger agent-vault-planner agent-vault-executor
  agent-vault-gateway agent-vault-warden)

if(AGENT_VAULT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
