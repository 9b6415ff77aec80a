av_folder(local LINK access config)
av_folder(. LINK audit catalog cli_local git report rpc)
av_folder(alethech LINK cli)
av_folder(audit LINK cli receipt)
av_folder(drop LINK cli drop receipt)
av_folder(epiq LINK cli_drop)
av_folder(mcp LINK cli_drop mcp)
av_folder(osv LINK catalog net LibArchive::LibArchive)
av_folder(repo LINK cli)
av_folder(witness LINK tlog)
av_folder(commands LINK cli_alethech cli_audit cli_epiq cli_mcp cli_osv cli_repo
                        cli_witness CLI11::CLI11 PkgConfig::httplib)
# Two batches, since each parses the gRPC headers again.
set_target_properties(cli_commands PROPERTIES UNITY_BUILD_BATCH_SIZE 16)

av_program(agent-vault SOURCES main.cc LINK fast_malloc cli_commands)
add_custom_command(TARGET agent-vault POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink agent-vault
          "$<TARGET_FILE_DIR:agent-vault>/alethech-verify")
