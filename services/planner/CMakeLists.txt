av_folder(api LINK config crypto net)
av_folder(llm LINK metrics planner_api task)
av_folder(agent LINK catalog markdown planner_llm)
av_folder(audit LINK planner_agent ZLIB::ZLIB)
target_link_libraries(planner_audit PRIVATE PkgConfig::toml)
av_folder(relay LINK catalog planner_llm)
av_folder(. LINK planner_agent planner_audit planner_relay)

av_program(agent-vault-planner SOURCES main.cc LINK planner server)
