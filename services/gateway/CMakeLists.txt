av_generate(config_messages "${PROJECT_SOURCE_DIR}" services/gateway/config/config.proto)
add_custom_target(config_generated DEPENDS ${config_messages})
add_dependencies(generated_code config_generated)

file(GLOB web_files CONFIGURE_DEPENDS web/*.html web/*.css web/*.js web/*.svg)
av_embed(web_source WebFiles services/gateway/web/files.h ${web_files})

av_library(gateway
  SOURCES ${config_messages} ${web_source}
          gateway.cc
          api/api_routes.cc api/mcp_routes.cc api/page_routes.cc api/route.cc
          api/sign_in.cc api/submit_json.cc
          config/config.cc config/cron.cc
          drop/answers.cc drop/masking.cc drop/watcher.cc
          forge/forge_api.cc forge/gitea.cc forge/github.cc forge/gitlab.cc forge/marker.cc
          gate/declined.cc gate/gate.cc gate/outgoing.cc gate/own_issues.cc
          gate/precedents.cc gate/proposer.cc gate/publisher.cc gate/write_journal.cc
          repo/location.cc repo/refs.cc repo/source_store.cc repo/trees.cc repo/workplace.cc
          report/own_tallies.cc report/reporter.cc report/shortfalls.cc
          schedule/history.cc schedule/jobs.cc schedule/timetable.cc
          schedule/webhook.cc
          tasks/clone_sweep.cc tasks/intake.cc tasks/runner.cc tasks/scheduler.cc
          tasks/source.cc tasks/submission.cc tasks/task_api.cc
  LINK audit catalog drop git mcp metrics net report)

av_program(agent-vault-gateway
  SOURCES main.cc api/rest_server.cc peers/grpc_peers.cc peers/placement.cc
  LINK gateway rpc_server PkgConfig::httplib)
