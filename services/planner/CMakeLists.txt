av_folder(llm LINK metrics net task)
av_folder(agent LINK catalog markdown planner_llm)
av_folder(audit LINK planner_agent ZLIB::ZLIB)
av_folder(relay LINK planner_llm)
av_folder(. LINK planner_agent)

av_program(agent-vault-planner SOURCES main.cc LINK planner planner_audit planner_relay server)
