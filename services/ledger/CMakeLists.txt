av_library(ledger
  SOURCES ledger.cc log/leases.cc log/provenance_log.cc log/sequencer.cc
          log/token_table.cc store/indexer.cc store/reader.cc store/store.cc
  LINK provenance metrics)
target_link_libraries(ledger PRIVATE ${ROCKSDB})

av_program(agent-vault-ledger SOURCES main.cc LINK ledger rpc_server)
