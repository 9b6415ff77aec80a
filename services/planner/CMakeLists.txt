av_library(planner
  SOURCES planner.cc agent/functions.cc agent/history.cc agent/prompt.cc
          agent/standard_steps.cc llm/chat_client.cc llm/chat_reply.cc
  LINK catalog metrics net)

av_program(agent-vault-planner SOURCES main.cc LINK planner rpc_server)
