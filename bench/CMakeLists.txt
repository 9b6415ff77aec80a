av_program(ledger_load SOURCES ledger_load.cc LINK fast_malloc tests_support)
add_dependencies(ledger_load agent-vault-ledger)
