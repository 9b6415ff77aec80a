# The warden shares no build settings with the services: it is static, has no
# Abseil and no sanitizer, and is on the path of every trapped call.
av_generate(warden_messages "${PROJECT_SOURCE_DIR}" services/executor/warden/warden.proto)
add_library(warden_protocol STATIC ${warden_messages} syscalls.cc)
target_include_directories(warden_protocol PUBLIC "${PROJECT_SOURCE_DIR}")
target_include_directories(warden_protocol SYSTEM PUBLIC "${PROJECT_BINARY_DIR}/generated")
add_custom_target(warden_generated DEPENDS ${warden_messages})
add_dependencies(generated_code warden_generated)

add_library(warden STATIC
  agent_guard.cc caller.cc channel.cc counters.cc disk_use.cc file_rules.cc filter.cc
  landlock.cc launcher.cc monitor.cc network_rules.cc output.cc privilege_rules.cc probe.cc
  processes.cc program_watch.cc relay.cc resolver.cc resources.cc supervisor.cc system.cc
  tally.cc user_lookup.cc)
target_link_libraries(warden PUBLIC warden_protocol ${SECCOMP_STATIC})

add_executable(agent-vault-warden main.cc)
target_link_libraries(agent-vault-warden PRIVATE warden ${PROTOBUF_LITE_STATIC})
target_link_options(agent-vault-warden PRIVATE -static -s LINKER:--gc-sections)
