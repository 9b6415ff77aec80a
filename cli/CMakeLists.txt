av_library(cli
  SOURCES arguments.cc connection.cc console.cc follow.cc invocation.cc preview.cc route.cc task_text.cc
          alethech/export.cc alethech/identities.cc alethech/records.cc alethech/verify.cc
          audit/branches.cc audit/scope.cc audit/verdict_text.cc
          commands/backup.cc commands/certs.cc commands/completion.cc
          commands/doctor.cc commands/drop.cc commands/mcp.cc
          commands/erase.cc commands/export.cc commands/gate.cc
          commands/keys.cc commands/osv.cc commands/report.cc
          commands/log.cc commands/submit.cc commands/tasks.cc commands/tokens.cc
          commands/tools.cc commands/up.cc commands/verify.cc commands/witness.cc
          drop/gatekeeper.cc drop/reading.cc epiq/board.cc epiq/mirror.cc
          mcp/drop_tools.cc mcp/stdio.cc
          local/local_token.cc local/ports.cc local/run_state.cc local/supervisor.cc
          osv/advisories.cc osv/archive.cc osv/database.cc osv/source.cc
          witness/witness.cc
  LINK audit catalog drop git mcp net report rpc_client LibArchive::LibArchive PkgConfig::httplib)

av_program(agent-vault SOURCES main.cc LINK fast_malloc cli CLI11::CLI11)
add_custom_command(TARGET agent-vault POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink agent-vault
          "$<TARGET_FILE_DIR:agent-vault>/alethech-verify")
