# The data files that ship inside the programs, for base/embedded.h.
file(GLOB data_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/chores/*/chore.toml"
     "${PROJECT_SOURCE_DIR}/chores/*/tools/*.toml" "${PROJECT_SOURCE_DIR}/sandbox/tools/*.toml")
list(APPEND data_files "${PROJECT_SOURCE_DIR}/services/executor/policy/policy.toml"
     "${PROJECT_SOURCE_DIR}/services/gateway/config/gateway.toml"
     "${PROJECT_SOURCE_DIR}/sandbox/credentials.toml")
av_embed(data_source EmbeddedFiles lib/base/embedded.h ${data_files})

av_library(base
  SOURCES base/files.cc base/json.cc base/log.cc base/masker.cc base/proto_json.cc
          base/subprocess.cc base/text.cc base/time.cc
          ${data_source})
target_link_libraries(base PRIVATE spdlog::spdlog PkgConfig::regex)

av_library(config
  SOURCES config/credentials.cc config/dotenv.cc config/env_files.cc
          config/settings.cc config/text_file.cc config/toml.cc
  LINK base PkgConfig::regex)
target_link_libraries(config PRIVATE PkgConfig::toml)

av_library(provenance
  SOURCES access/credentials.cc access/ownership.cc access/roles.cc provenance/blocks.cc
          provenance/approval.cc provenance/bootstrap.cc provenance/budget.cc provenance/commit.cc provenance/crypto.cc
          provenance/fault.cc provenance/key_file.cc provenance/key_ring.cc
          provenance/known_checkpoints.cc provenance/ledger_api.cc
          provenance/merkle.cc provenance/note.cc provenance/quick_decoder.cc
          provenance/proposal.cc provenance/task_reader.cc
          provenance/task_view.cc provenance/trail.cc provenance/trail_rules.cc
          provenance/tree_digest.cc provenance/witness_request.cc
  LINK config messages OpenSSL::Crypto PkgConfig::sodium absl::cord)

av_library(audit
  SOURCES audit/anchor.cc audit/blob_checker.cc audit/commit_checker.cc
          audit/continuity.cc audit/diagnosis.cc audit/entries.cc audit/verifier.cc
          receipt/envelope.cc receipt/lines.cc receipt/receipt.cc
          receipt/statement.cc receipt/writer.cc
  LINK provenance absl::flat_hash_map absl::flat_hash_set)

av_library(git SOURCES git/branch.cc git/diff.cc git/git.cc git/local_end.cc LINK config)
av_library(drop SOURCES drop/drop_log.cc drop/note.cc LINK git provenance)
av_library(mcp SOURCES mcp/http.cc mcp/server.cc LINK provenance)
av_library(markdown SOURCES markdown/code.cc markdown/defuse.cc LINK config PkgConfig::cmark)
av_library(report SOURCES report/report_text.cc LINK markdown provenance)
av_library(catalog SOURCES catalog/catalog.cc catalog/mcp_tools.cc catalog/request.cc
  LINK git provenance)

av_library(net SOURCES net/certificates.cc net/http_client.cc
  LINK config CURL::libcurl OpenSSL::SSL)

av_library(rpc_client
  SOURCES rpc/client.cc rpc/remote_ledger.cc rpc/replicas.cc rpc/transport.cc
  LINK net provenance stubs absl::synchronization)

if(NOT AGENT_VAULT_CLI_ONLY)
  av_library(metrics SOURCES rpc/metrics.cc LINK base prometheus-cpp::core)
  av_library(rpc_server
    SOURCES net/http_server.cc rpc/guard.cc rpc/monitoring.cc rpc/server.cc
    LINK metrics rpc_client gRPC::grpc++_reflection PkgConfig::httplib)
endif()
