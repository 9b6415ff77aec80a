add_subdirectory(warden)

av_generate(policy_messages "${PROJECT_SOURCE_DIR}" services/executor/policy/policy.proto)
add_custom_target(policy_generated DEPENDS ${policy_messages})
add_dependencies(generated_code policy_generated)

av_folder(policy SOURCES ${policy_messages} LINK catalog net task warden_protocol)
av_folder(sandbox LINK metrics net task warden_protocol)
av_folder(record LINK executor_policy executor_sandbox)
av_folder(egress LINK executor_record Boost::headers)
av_folder(. LINK executor_egress rpc)

av_program(agent-vault-executor SOURCES main.cc LINK executor server)
