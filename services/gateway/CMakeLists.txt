av_library(gateway
  SOURCES api/submit_json.cc repo/source_store.cc tasks/runner.cc
          tasks/scheduler.cc tasks/submission.cc tasks/task_api.cc
  LINK catalog metrics)

av_program(agent-vault-gateway
  SOURCES main.cc api/rest_server.cc peers/grpc_peers.cc
  LINK gateway rpc_server PkgConfig::httplib)
