av_library(ledger
  SOURCES caller_view.cc ledger.cc upkeep.cc
          care/disk_space.cc care/eraser.cc care/rollback_guard.cc
          care/trusted_clock.cc care/witness_client.cc log/leases.cc
          log/provenance_log.cc log/sequencer.cc log/token_table.cc
          store/indexer.cc store/reader.cc store/store.cc store/tallies.cc
          store/time_index.cc
  LINK audit metrics net ${ROCKSDB})

av_program(agent-vault-ledger SOURCES grpc_service.cc main.cc LINK fast_malloc ledger rpc_server)
