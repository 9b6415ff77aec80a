av_library(cli
  SOURCES connection.cc console.cc follow.cc task_text.cc
          commands/doctor.cc commands/log.cc commands/submit.cc commands/tasks.cc
          commands/tokens.cc commands/tools.cc commands/up.cc commands/verify.cc
          local/ports.cc local/run_state.cc local/supervisor.cc
  LINK catalog net rpc_client)

av_program(agent-vault SOURCES main.cc LINK cli CLI11::CLI11)
add_custom_command(TARGET agent-vault POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink agent-vault
          "$<TARGET_FILE_DIR:agent-vault>/alethech-verify")
