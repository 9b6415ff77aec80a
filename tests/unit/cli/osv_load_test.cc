// What `osv load` replaces, and what it keeps.

#include <archive.h>
#include <archive_entry.h>

#include "cli/osv/database.h"
#include "gmock/gmock.h"
#include "lib/catalog/ecosystems.h"
#include "tests/support/scratch.h"
#include "tests/unit/cli/run_cli.h"

namespace agentvault::testing {
namespace {

using cli::Strings;
using ::testing::Contains;
using ::testing::HasSubstr;
using Records = std::vector<Json>;
using IdsByEcosystem = std::map<std::string, Strings>;

constexpr const char* kOld = "2030-01-01T00:00:00Z";
constexpr const char* kNew = "2030-01-09T00:00:00Z";

Json Advisory(const std::string& id, const Strings& ecosystems,
              const char* modified = kOld) {
  Json record = {{"id", id}, {"modified", modified}, {"summary", modified}};
  for (const std::string& ecosystem : ecosystems) {
    record["affected"].push_back(
        {{"package", {{"ecosystem", ecosystem}, {"name", "a"}}}});
  }
  return record;
}

Json Withdrawn(const std::string& id, const Strings& ecosystems) {
  Json record = Advisory(id, ecosystems, kNew);
  record["withdrawn"] = kNew;
  return record;
}

Json Both() { return Advisory("BOTH", {"PyPI", "npm"}); }

// Adds `count` records of one ecosystem to `more`.
Records Many(const std::string& ecosystem, int count, Records more = {}) {
  while (count-- > 0)
    more.push_back(Advisory(absl::StrCat(ecosystem, "-", count), {ecosystem}));
  return more;
}

void WriteZip(const Path& path, const Records& records) {
  archive* zip = archive_write_new();
  archive_write_set_format_zip(zip);
  archive_write_open_filename(zip, path.c_str());
  for (const Json& record : records) {
    const std::string text = DumpJson(record);
    archive_entry* entry = archive_entry_new();
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_pathname(entry, (TextOf(record, "id") + ".json").c_str());
    archive_write_header(zip, entry);
    archive_write_data(zip, text.data(), text.size());
    archive_entry_free(entry);
  }
  archive_write_free(zip);
}

void Truncate(const Path& file, size_t bytes) {
  std::filesystem::resize_file(file, std::filesystem::file_size(file) - bytes);
}

class OsvLoad : public ::testing::Test {
 protected:
  // As a zip, one record's file, or a directory of records.
  std::string Save(const Path& name, const Records& records) const {
    const Path path = sources.path() / name;
    Must(MakeDirectories(name.has_extension() ? path.parent_path() : path));
    if (name.extension() == ".zip") {
      WriteZip(path, records);
      return path;
    }
    for (const Json& record : records) {
      sources.Write(
          name.has_extension() ? name : name / (TextOf(record, "id") + ".json"),
          DumpJson(record));
    }
    return path;
  }

  // It always names a source, since the default is to download.
  std::string Load(const std::string& first, int code = 0,
                   Strings more = {}) const {
    more.insert(more.begin(), {"osv", "load", first});
    return RunCli(home.path(), more, code);
  }

  cli::OsvDatabase Database(const std::string& ecosystem) const {
    return Must(cli::OsvDatabase::Read(data, ecosystem));
  }

  IdsByEcosystem Ids() const {
    IdsByEcosystem ids;
    for (const Path& file : Must(ListDirectory(data))) {
      Strings& list = ids[file.stem()];
      for (const auto& [id, line] : Database(file.stem()).lines)
        list.push_back(id);
    }
    return ids;
  }

  const Scratch home;
  const Scratch sources;
  const Path data = home.path() / "data/osv";
};

TEST_F(OsvLoad, ARecordThatNamesAnotherEcosystemDoesNotCoverIt) {
  const std::vector<std::tuple<Path, Records, Strings>> cases = {
      {"all.zip", Many("PyPI", 1, {Both()}), {"BOTH", "PyPI-0"}},
      {"all.zip",
       {Advisory("MAVEN", {"PyPI", "Maven"}), Both()},
       {"BOTH", "MAVEN"}},
      {"PyPI/all.zip", Records(1, Both()), {"BOTH"}},
      {"unzipped", Many("PyPI", 1, {Both()}), {"BOTH", "PyPI-0"}}};
  for (const auto& [name, records, ids] : cases) {
    SCOPED_TRACE(name);
    Must(RemoveTree(data));
    const std::string source = Save(name, records);
    Load(source);
    EXPECT_EQ(Ids(), (IdsByEcosystem{{"PyPI", ids}}));

    Load(Save("other.zip", Many("npm", 2)));
    const std::string before = Must(ReadFile(data / "npm.gz"));
    EXPECT_THAT(Load(source), Not(HasSubstr("npm")));
    EXPECT_EQ(Must(ReadFile(data / "npm.gz")), before);
  }
}

TEST_F(OsvLoad, AZipReplacesItsEcosystemAndSaysSo) {
  Load(Save("a.zip", Many("PyPI", 3, Many("Go", 1))));
  EXPECT_EQ(Load(Save("b.zip", {Advisory("NEW", {"PyPI"})})),
            "Loaded 1 record for PyPI. Replaced its database of 3 records.\n");
  EXPECT_EQ(Ids(), (IdsByEcosystem{{"PyPI", {"NEW"}}, {"Go", {"Go-0"}}}));
}

TEST_F(OsvLoad, AFewRecordsAreAddedAndMakeNothingLookCurrent) {
  for (const std::string name : {"one.json", "directory", "few.zip"}) {
    SCOPED_TRACE(name);
    Must(RemoveTree(data));
    Load(Save("all.zip", Many("npm", 20)));
    Records few = {Advisory("A", {"npm"}, kNew), Advisory("B", {"npm"}, kNew)};
    if (name == "one.json") few.pop_back();
    EXPECT_THAT(Load(Save(name, few)), HasSubstr("0 of the 20 records"));
    EXPECT_EQ(Database("npm").lines.size(), 20 + few.size());
    EXPECT_EQ(Database("npm").newest, kOld);
  }
}

TEST_F(OsvLoad, AZipThatLacksManyRecordsRemovesNone) {
  Load(Save("all.zip", Many("npm", 100)));
  EXPECT_THAT(Load(Save("part.zip", Many("npm", 55))),
              HasSubstr("kept the rest"));
  EXPECT_EQ(Database("npm").lines.size(), 100);
}

TEST_F(OsvLoad, AnOlderCopyOfARecordDoesNotReplaceANewerOne) {
  Load(Save("all.zip", {Advisory("A", {"npm"}, kNew)}));
  const Json stale = Advisory("A", {"npm"});
  const std::string refusal = Load(Save("one.json", {stale}), 2);
  EXPECT_THAT(refusal, HasSubstr("older copies"));
  EXPECT_THAT(refusal, HasSubstr(absl::StrJoin(AuditedEcosystems(), ", ")));
  Load(Save("directory", {stale, Advisory("B", {"npm"})}));
  EXPECT_EQ(Ids(), (IdsByEcosystem{{"npm", {"A", "B"}}}));
  EXPECT_THAT(Database("npm").lines["A"], Not(HasSubstr(kOld)));
}

TEST_F(OsvLoad, ADirectoryThatWasCopiedInPartRemovesNothing) {
  Load(Save("all.zip", Many("npm", 4)));
  Load(Save("directory", Many("npm", 3, {Advisory("A", {"npm"}, kNew)})));
  EXPECT_EQ(Database("npm").lines.size(), 5);
  EXPECT_EQ(Database("npm").newest, kNew);
}

TEST_F(OsvLoad, WhatCoversNoEcosystemMakesOnlyPartialDatabases) {
  for (const char* name : {"one.json", "all.zip"}) {
    SCOPED_TRACE(name);
    Must(RemoveTree(data));
    EXPECT_THAT(Load(Save(name, {Both()})),
                HasSubstr("its audits are incomplete"));
    EXPECT_TRUE(Database("npm").partial && Database("PyPI").partial);
    Load(Save("npm.zip", Many("npm", 1)));
    EXPECT_FALSE(Database("npm").partial);
  }
}

TEST_F(OsvLoad, AWithdrawalCountsInAnyOrderAndByItself) {
  Load(Save("gone.json", {Withdrawn("npm-0", {"npm"})}), 0,
       {Save("all.zip", Many("npm", 3))});
  EXPECT_EQ(Ids(), (IdsByEcosystem{{"npm", {"npm-1", "npm-2"}}}));
  Load(Save("gone.zip", {Withdrawn("npm-1", {})}));
  EXPECT_EQ(Ids(), (IdsByEcosystem{{"npm", {"npm-2"}}}));
}

TEST_F(OsvLoad, EachZipInADirectoryCoversItsOwnEcosystem) {
  Save("mirror/a.zip", Many("PyPI", 1, {Both()}));
  Save("mirror/b.zip", Many("npm", 1, {Both()}));
  Save("mirror/c.zip", Many("Linux", 1, {Advisory("J", {"Linux", "Go"})}));
  Load(Save("mirror", {Advisory("OURS", {"npm"})}));
  EXPECT_EQ(Ids(), (IdsByEcosystem{{"PyPI", {"BOTH", "PyPI-0"}},
                                   {"npm", {"BOTH", "OURS", "npm-0"}}}));
}

TEST_F(OsvLoad, AnEcosystemWithNoZipAtOsvIsLoadedButNotDownloaded) {
  EXPECT_THAT(OsvEcosystems(), Contains("Maven"));
  EXPECT_THAT(OsvEcosystems(), ::testing::Not(Contains("ConanCenter")));
  Load(Save("all.zip", Many("ConanCenter", 1)));
  EXPECT_EQ(Ids(), (IdsByEcosystem{{"ConanCenter", {"ConanCenter-0"}}}));
}

TEST_F(OsvLoad, TheImportPathsOfARecordAreKeptWithoutTheirSymbols) {
  Json record = Advisory("A", {"Go"});
  record["affected"][0]["ecosystem_specific"]["imports"].push_back(
      {{"path", "a/b"}, {"symbols", {"Parse"}}});
  Load(Save("all.zip", {record}));
  EXPECT_THAT(Database("Go").lines["A"],
              HasSubstr(R"("imports":[{"path":"a/b"}])"));
}

TEST_F(OsvLoad, AnEmptyOrTruncatedSourceIsReportedAndNothingIsWritten) {
  const std::string good = Save("good.zip", Many("npm", 2));
  const std::string truncated = Save("truncated.zip", Many("npm", 2));
  Truncate(truncated, 30);
  for (const std::string& bad :
       {truncated, Save("empty.zip", {}), Save("empty", {})}) {
    EXPECT_THAT(Load(good, 2, {bad}), HasSubstr(bad));
  }
  EXPECT_EQ(Ids(), IdsByEcosystem());
}

TEST_F(OsvLoad, OnlyACompleteCopyRepairsADamagedDatabase) {
  const std::string complete = Save("all.zip", Many("npm", 2));
  Load(complete);
  Truncate(data / "npm.gz", 20);
  EXPECT_THAT(Load(Save("one.json", {Advisory("A", {"npm"})}), 2),
              HasSubstr("npm.gz"));
  Load(complete);
  EXPECT_EQ(Ids(), (IdsByEcosystem{{"npm", {"npm-0", "npm-1"}}}));
}

}  // namespace
}  // namespace agentvault::testing
