find_package(GTest CONFIG REQUIRED)

av_library(test_support
  SOURCES support/acknowledgements.cc support/faulty_disk.cc support/forged_log.cc
          support/ledger_process.cc support/task_writer.cc support/test_ledger.cc
  LINK ledger rpc_client)

av_library(fuzz_targets
  SOURCES fuzz/targets.cc
  LINK test_support cli executor gateway planner warden)

# Only scripts/fuzz can link this, since it needs Clang.
av_program(fuzz SOURCES fuzz/main.cc LINK fuzz_targets)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(fuzz PROPERTIES EXCLUDE_FROM_ALL ON)

av_program(kill_ledger SOURCES crash/kill_ledger.cc LINK test_support)
add_dependencies(kill_ledger agent-vault-ledger)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*_test.cc)
av_program(unit_tests SOURCES ${unit_sources} LINK fuzz_targets GTest::gmock_main)
set_source_files_properties(${unit_sources} PROPERTIES
  COMPILE_DEFINITIONS AGENT_VAULT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(unit_tests agent-vault-ledger)
add_test(NAME unit_tests COMMAND unit_tests)
