# The data files that ship inside the programs, for base/embedded.h.
set(patterns agents/*.toml chores/*/chore.toml chores/*/tools/*.toml sandbox/tools/*.toml
    sandbox/ecosystems/*/ecosystem.toml sandbox/*.toml sandbox/*.sh
    lib/catalog/releases/*.json
    services/executor/policy/policy.toml services/gateway/config/gateway.toml)
list(TRANSFORM patterns PREPEND "${PROJECT_SOURCE_DIR}/")
file(GLOB data_files CONFIGURE_DEPENDS ${patterns})
av_embed(data_source EmbeddedFiles lib/base/embedded.h "${PROJECT_SOURCE_DIR}" ${data_files})

av_folder(base SOURCES ${data_source} LINK ICU::uc PkgConfig::regex)
target_link_libraries(base PRIVATE spdlog::spdlog)
av_folder(config LINK base)
target_link_libraries(config PRIVATE PkgConfig::toml)

av_folder(crypto LINK config messages OpenSSL::Crypto PkgConfig::sodium)
av_folder(tlog LINK crypto)
av_folder(record LINK tlog absl::cord)
av_folder(access LINK record)
av_folder(task LINK record)
av_folder(audit LINK access task absl::flat_hash_map absl::flat_hash_set)
av_folder(receipt LINK audit)

av_folder(git LINK config)
av_generate(ecosystem_messages "${PROJECT_SOURCE_DIR}" lib/catalog/ecosystem.proto)
add_custom_target(ecosystem_generated DEPENDS ${ecosystem_messages})
add_dependencies(generated_code ecosystem_generated)
av_folder(catalog SOURCES ${ecosystem_messages} LINK crypto git net)
av_folder(drop LINK crypto git)
av_folder(markdown LINK config PkgConfig::cmark)
av_folder(mcp LINK config messages)
av_folder(report LINK markdown task)

av_folder(net LINK config CURL::libcurl OpenSSL::SSL)
av_folder(rpc LINK access net stubs absl::synchronization)

if(NOT AGENT_VAULT_CLI_ONLY)
  av_folder(metrics LINK base prometheus-cpp::core)
  av_folder(server LINK metrics rpc gRPC::grpc++_reflection PkgConfig::httplib)
endif()
