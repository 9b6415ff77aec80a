#include "lib/config/env_files.h"

#include <unistd.h>

#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/files.h"
#include "lib/config/settings.h"
#include "lib/crypto/crypto.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"

namespace agentvault::testing {
namespace {

class EnvFiles : public ::testing::Test {
 protected:
  void TearDown() override { Must(RemoveTree(folder)); }

  Path Put(const std::string& name, const std::string& text) const {
    Must(MakeDirectories((folder / name).parent_path()));
    Must(WriteFile(folder / name, text));
    return folder / name;
  }

  const Path folder = Path(::testing::TempDir()) / NewUuid();
};

TEST_F(EnvFiles, APathStartsAtTheFilesOwnFolder) {
  Environment environment = {{"HOME", "/home/x"}, {"PWD", "/a/clone"}};
  Must(AddEnvFile(
      Put("env",
          "AGENT_VAULT_HOME=./vault\nAGENT_VAULT_TLS_DIR=${PWD}/tls\n"
          "AGENT_VAULT_CACHE=~/cache\nAGENT_VAULT_CA_FILE=\n"
          "AGENT_VAULT_DOCKER_SOCKET=d.sock\n"),
      environment));
  const Settings settings = Must(Settings::From(environment));
  EXPECT_EQ(settings.home, folder / "vault");
  EXPECT_EQ(settings.tls_directory, folder / "tls");
  EXPECT_EQ(settings.docker_socket, folder / "d.sock");
  EXPECT_EQ(settings.cache, "/home/x/cache");
  EXPECT_EQ(settings.ca_file, "");
}

TEST_F(EnvFiles, SetOnlyOurOwnNames) {
  Environment environment;
  Must(AddEnvFile(Put("env",
                      "DEBUG\nPATH=.\nLD_PRELOAD=x.so\nhttps_proxy=p.invalid\n"
                      "agent_vault_workers=2\n"),
                  environment));
  EXPECT_EQ(environment, (Environment{{"agent_vault_workers", "2"}}));
  EXPECT_THAT(CheckSettingNames(environment),
              FailsWith("did you mean AGENT_VAULT_WORKERS?"));
}

TEST_F(EnvFiles, TheDefaultHomeMayNameAnother) {
  Put(".agent-vault/.env", "AGENT_VAULT_HOME=~/big\nAGENT_VAULT_WORKERS=2\n");
  Put("big/.env", "AGENT_VAULT_WORKERS=3\nAGENT_VAULT_QUEUE_LIMIT=5\n");
  Environment environment = {{"HOME", folder}};
  Must(AddHomeEnvFile(environment));
  const Settings settings = Must(Settings::From(environment));
  EXPECT_EQ(settings.home, folder / "big");
  EXPECT_EQ(settings.workers, 2);
  EXPECT_EQ(settings.queue_limit, 5);
}

TEST_F(EnvFiles, ALinkToNothingIsNotTakenForNoFile) {
  Environment environment = {{"AGENT_VAULT_HOME", folder}};
  EXPECT_THAT(AddHomeEnvFile(environment), IsOk());
  Must(MakeDirectories(folder));
  ASSERT_EQ(symlink("gone", (folder / ".env").c_str()), 0);
  EXPECT_THAT(AddHomeEnvFile(environment), FailsWith("cannot read"));
}

TEST(Settings, NoPathDependsOnTheWorkingDirectory) {
  for (const char* name : {"AGENT_VAULT_HOME", "AGENT_VAULT_CACHE",
                           "AGENT_VAULT_TLS_DIR", "AGENT_VAULT_CA_FILE"}) {
    EXPECT_THAT(Settings::From({{"HOME", "/home/x"}, {name, "here"}}),
                FailsWith("give an absolute path"));
  }
  EXPECT_THAT(Settings::From({{"HOME", "."}}), FailsWith("absolute path"));
  const Settings settings =
      Must(Settings::From({{"AGENT_VAULT_HOME", "/vault"},
                           {"XDG_CACHE_HOME", ".cache"},
                           {"DOCKER_HOST", "unix://docker.sock"}}));
  EXPECT_TRUE(settings.cache.is_absolute());
  EXPECT_TRUE(settings.docker_socket.is_absolute());
}

}  // namespace
}  // namespace agentvault::testing
