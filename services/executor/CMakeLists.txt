add_subdirectory(warden)

av_generate(policy_messages "${PROJECT_SOURCE_DIR}" services/executor/policy/policy.proto)
add_custom_target(policy_generated DEPENDS ${policy_messages})
add_dependencies(generated_code policy_generated)

av_library(executor
  SOURCES ${policy_messages}
          executor.cc inputs.cc left_out.cc readiness.cc repository.cc step_order.cc
          step_runner.cc
          egress/journal.cc egress/proxy.cc egress/request_reader.cc
          egress/response_writer.cc egress/tls.cc egress/upstream.cc
          policy/access.cc policy/addresses.cc policy/egress_rules.cc policy/policy.cc
          policy/request.cc policy/secrets.cc
          record/held_patches.cc record/pins.cc record/spool.cc
          record/step_recorder.cc
          sandbox/admission.cc sandbox/backend.cc sandbox/bubblewrap_backend.cc
          sandbox/cgroups.cc sandbox/container_config.cc sandbox/docker_backend.cc
          sandbox/docker_engine.cc sandbox/image_directory.cc sandbox/lineage.cc
          sandbox/pool.cc sandbox/relay.cc sandbox/self_test.cc sandbox/session.cc
  LINK catalog metrics net warden_protocol Boost::headers OpenSSL::SSL)

av_program(agent-vault-executor SOURCES main.cc LINK executor rpc_server)
