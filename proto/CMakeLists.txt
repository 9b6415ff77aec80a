foreach(name record checks chore repos agents publish audit ledger planner executor gateway drop)
  av_generate(messages "${CMAKE_CURRENT_SOURCE_DIR}" agentvault/v1/${name}.proto)
endforeach()
av_library(messages SOURCES ${messages})

foreach(name ledger planner executor gateway)
  av_generate(stubs "${CMAKE_CURRENT_SOURCE_DIR}" agentvault/v1/${name}.proto GRPC)
endforeach()
av_generate(stubs "${GRPC_PROTOS}" grpc/health/v1/health.proto)
av_generate(stubs "${GRPC_PROTOS}" grpc/health/v1/health.proto GRPC)
av_library(stubs SOURCES ${stubs} LINK messages gRPC::grpc++)

add_custom_target(generated_code DEPENDS ${messages} ${stubs})
