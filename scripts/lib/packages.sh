# shellcheck shell=bash disable=SC2034,SC2154  # common.sh sets cache, and the scripts use the lists.
# What the build, the tests and the linters install.

build_packages=(
  g++ cmake ninja-build ccache mold pkgconf git
  libgrpc++-dev libprotobuf-dev protobuf-compiler protobuf-compiler-grpc grpc-proto libabsl-dev
  libssl-dev libcurl4-openssl-dev librocksdb-dev prometheus-cpp-dev libcivetweb-dev civetweb
  libc-ares-dev zlib1g-dev libcpp-httplib-dev nlohmann-json3-dev libtomlplusplus-dev
  libcli11-dev libspdlog-dev libre2-dev libseccomp-dev libsodium-dev libgtest-dev libgmock-dev
  libcmark-gfm-dev libcmark-gfm-extensions-dev
  libarchive-dev libboost-dev libicu-dev libmimalloc-dev tzdata
)
sandbox_packages=(bubblewrap mmdebstrap debian-archive-keyring)
python_test_packages=(
  git python3-venv python3-pytest python3-yaml python3-packaging python3-tomlkit python3-webencodings
  ripgrep
)
end_to_end_packages=(
  python3-pytest-xdist rocksdb-tools zsh fish curl jq openssl golang-go golang-golang-x-mod-dev
  chromium chromium-driver python3-selenium
  dpkg-dev file prometheus containernetworking-plugins catatonit iproute2 iptables
)

# Usage: build_targets TARGET...
build_targets() {
  install_packages "${build_packages[@]}"
  if [[ ! -f build/build.ninja || -n ${CI:-} ]]; then
    cmake --preset default --log-level=WARNING ${CI:+-DAGENT_VAULT_WERROR=ON} >/dev/null
  fi
  cmake --build build --parallel "$(nproc)" --target "$@" >&2
}

# The image's tools import cvss, and Debian lacks it. pyproject.toml puts the folder on pytest's path.
# They also run osv-scanner.
install_python_test_tools() {
  install_packages "${python_test_packages[@]}"
  local environment
  environment=$(python_environment cvss "$(grep -o '^cvss==[^ ]*' sandbox/image/wheels.txt)")
  mkdir -p build/python
  ln -sfn "$environment"/lib/python3*/site-packages/cvss build/python/cvss

  local scanner
  scanner=$(scanner_folder)
  if [[ ! -d $scanner ]]; then
    environment=$(python_environment rattler "$(grep -o '^py_rattler==[^ ]*' sandbox/image/wheels.txt)")
    "$environment/bin/python" sandbox/image/fetch_scanner.py "$scanner" ||
      say "osv-scanner is not installed, so its tests will fail"
  fi
  ln -sfn "$scanner" build/osv-scanner
}

# Installs the clients and servers that the end-to-end tests run, and tells the tests where
# they are. Do not configure CMake afterwards: it would find conda's libraries through PATH.
use_end_to_end_tools() {
  install_python_test_tools
  INTEROP_PYTHON=$(interop_python)
  MCP_PYTHON=$(python_environment mcp mcp==2.4.1)
  MCP_LEGACY_PYTHON=$(python_environment mcp-legacy mcp==1.30.0)
  MODEL_SDK_PYTHON=$(python_environment model-sdks openai==3.77.0 anthropic==2.25.0)
  MCP_OLDEST_PYTHON=$(python_environment mcp-oldest mcp==1.9.0 pydantic==2.11.7)
  MINI_SWE_AGENT_WHEELS=$cache/wheels/mini-swe-agent-2.4.6
  if [[ ! -e $MINI_SWE_AGENT_WHEELS/complete ]]; then
    # For the image's Python, whatever this host has.
    "$INTEROP_PYTHON/bin/pip" download -q --only-binary=:all: --python-version 3.11 \
      -d "$MINI_SWE_AGENT_WHEELS" mini-swe-agent==2.4.6
    touch "$MINI_SWE_AGENT_WHEELS/complete"
  fi
  export INTEROP_PYTHON MCP_PYTHON MCP_LEGACY_PYTHON MCP_OLDEST_PYTHON MODEL_SDK_PYTHON MINI_SWE_AGENT_WHEELS
  use_conda_program grpcurl grpcurl || say "grpcurl is not installed, so its tests will say so"
  use_conda_program gitea gitea || say "gitea is not installed, so its tests will say so"
  use_conda_program npm nodejs || say "npm is not installed, so its test will say so"
  {
    install_conda_packages node-pnpm nodejs=24 pnpm=10 && install_conda_packages node-yarn nodejs=24 yarn=1 &&
      install_conda_packages node-yarn-berry nodejs=24 yarn=4 && export NODE_TOOLCHAINS=$cache/programs
  } || say "pnpm and Yarn are not installed, so their tests will say so"
  { install_conda_packages go go-nocgo=1.26 && export GO_TOOLCHAIN=$cache/programs/go; } ||
    say "Go is not installed, so its tests will say so"
  install_conda_packages compose docker-compose=2.40.1 || say "Compose 2 is not installed, so its tests will say so"
  {
    use_conda_program kube-apiserver kubernetes-{server,node,client}=1.34.3 etcd &&
      use_conda_program coredns coredns
  } || say "Kubernetes is not installed, so its tests will say so"
}

# Installs shellcheck and Clang's tools, and sets $clang_suffix to the end of the latter's names.
use_system_linters() {
  # Version 22 skips system headers, which makes it several times quicker.
  if apt-cache show clang-tidy-22 >/dev/null 2>&1 ||
    { as_root apt-get update -qq && apt-cache show clang-tidy-22 >/dev/null 2>&1; }; then
    install_packages shellcheck clang-22 clang-tidy-22 clang-format-22
    clang_suffix=-22
  else
    install_packages shellcheck
    use_conda_program clang-tidy 'clang-tools=22' || die "this needs clang-tidy 22, from apt or conda-forge"
    use_conda_program clang++ 'clangxx=22' || die "this needs clang++ 22, from apt or conda-forge"
    clang_suffix=
  fi
}
