av_folder(store LINK access metrics task ${ROCKSDB})
av_folder(log LINK ledger_store)
av_folder(maintenance LINK ledger_log net)
av_folder(. LINK ledger_maintenance receipt server)

av_program(agent-vault-ledger SOURCES main.cc LINK fast_malloc ledger)
