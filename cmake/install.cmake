# What `cmake --install` puts under a prefix, and the .deb that CPack makes of it.

install(TARGETS agent-vault)
install(FILES LICENSE DESTINATION share/doc/agent-vault RENAME copyright)

# A link in bin/, as the build makes for alethech-verify.
function(av_install_link name target)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/links")
  file(CREATE_LINK "${target}" "${PROJECT_BINARY_DIR}/links/${name}" SYMBOLIC)
  install(FILES "${PROJECT_BINARY_DIR}/links/${name}" DESTINATION bin)
endfunction()

# The program prints its own completion, so that the two cannot differ.
function(av_install_completion shell directory name)
  set(script "${PROJECT_BINARY_DIR}/completion.${shell}")
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:agent-vault>\" completion ${shell}
                                OUTPUT_FILE \"${script}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES "${script}" DESTINATION "share/${directory}" RENAME "${name}")
endfunction()

av_install_link(alethech-verify agent-vault)
av_install_completion(bash bash-completion/completions agent-vault)
av_install_completion(zsh zsh/vendor-completions _agent-vault)
av_install_completion(fish fish/vendor_completions.d agent-vault.fish)

if(AGENT_VAULT_CLI_ONLY)
  set(CPACK_PACKAGE_NAME agent-vault-cli)
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "client and verifier for Agent Vault")
  set(CPACK_DEBIAN_PACKAGE_CONFLICTS agent-vault)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, git")
else()
  install(TARGETS agent-vault-gateway agent-vault-planner agent-vault-executor agent-vault-ledger)
  # As a plain file, which is never stripped: its bytes are part of the sandbox image's id.
  install(PROGRAMS $<TARGET_FILE:agent-vault-warden> DESTINATION bin)

  set(share share/agent-vault)
  install(PROGRAMS scripts/build-image scripts/adapt-image DESTINATION ${share}/scripts)
  install(FILES scripts/lib/base.sh scripts/lib/common.sh scripts/lib/image.sh
          DESTINATION ${share}/scripts/lib)
  av_install_link(agent-vault-image ../${share}/scripts/build-image)
  av_install_link(agent-vault-adapt-image ../${share}/scripts/adapt-image)
  install(DIRECTORY chores sandbox docs/samples deploy/apparmor DESTINATION ${share}
          PATTERN __pycache__ EXCLUDE PATTERN tests EXCLUDE)
  install(FILES .env.example DESTINATION ${share} RENAME env.example)
  install(FILES README.md DESTINATION share/doc/agent-vault)
  install(DIRECTORY docs DESTINATION share/doc/agent-vault)
  install(DIRECTORY deploy/systemd/ DESTINATION lib/systemd/system PATTERN sysusers.conf EXCLUDE)
  install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME agent-vault.conf)

  set(CPACK_PACKAGE_NAME agent-vault)
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sandbox and signed ledger for unattended LLM agents")
  set(CPACK_DEBIAN_PACKAGE_CONFLICTS agent-vault-cli)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, git, tzdata")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "bubblewrap, debian-archive-keyring, mmdebstrap")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS docker.io)
  file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${PROJECT_SOURCE_DIR}/deploy/debian/*")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Agent Vault <agent-vault@example.invalid>")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_PACKAGE_DESCRIPTION
    "Agent Vault leaves an agent alone with a chore. Every step runs in a locked
sandbox, and is signed into a ledger that a stranger can verify.")
include(CPack)
