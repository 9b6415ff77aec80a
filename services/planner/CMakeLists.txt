av_library(planner
  SOURCES planner.cc agent/diff_parts.cc agent/finding_paths.cc agent/functions.cc agent/history.cc
          agent/limits.cc agent/prompt.cc agent/proposal.cc agent/reports.cc
          agent/standard_steps.cc audit/auditor.cc audit/pictures.cc audit/rules.cc
          llm/chat_client.cc llm/chat_reply.cc llm/dialect.cc llm/model_calls.cc
          relay/chat_relay.cc relay/wire.cc
  LINK catalog git markdown metrics net ZLIB::ZLIB)

av_program(agent-vault-planner SOURCES main.cc LINK planner rpc_server)
