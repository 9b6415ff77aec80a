#include "cli/osv/advisories.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "lib/base/status.h"
#include "lib/catalog/ecosystems.h"

namespace agentvault::cli {
namespace {

// OSV withdraws records and does not delete them. So a zip that lacks this many
// of a database's records is only a part, and removes none.
constexpr uint64_t kManyMissing = 20;

}  // namespace

void Advisories::Add(OsvSource source) {
  const std::set<std::string> covered = source.Covered();
  for (OsvRecord& record : source.records) {
    const bool is_addition =
        covered.empty() ||
        (!record.ecosystems.empty() &&
         std::ranges::none_of(record.ecosystems, [&](const std::string& name) {
           return covered.contains(name);
         }));
    for (const std::string& ecosystem : AuditedEcosystems()) {
      if (covered.contains(ecosystem)) {
        Update& update = updates_[ecosystem];
        update.covered = true;
        update.covered_by_zip |= source.kind == OsvSource::Kind::kZip;
        update.ids.insert(record.id);
        if (record.lines.contains(ecosystem))
          update.newest = std::max(update.newest, record.modified);
      } else if (is_addition && (record.ecosystems.contains(ecosystem) ||
                                 record.ecosystems.empty())) {
        updates_[ecosystem].ids.insert(record.id);
      }
    }
    OsvRecord& known = records_[record.id];
    if (record.modified >= known.modified) known = std::move(record);
  }
}

Advisories::Change Advisories::Apply(const std::string& ecosystem,
                                     const Update& update,
                                     OsvDatabase& database) const {
  Change change;
  change.before = database.lines.size();
  const auto missing = static_cast<uint64_t>(std::ranges::count_if(
      database.lines,
      [&](const auto& record) { return !update.ids.contains(record.first); }));
  const bool lacks_most = !database.partial && missing * 2 > change.before;
  change.replaced = update.covered_by_zip && missing < kManyMissing;
  if (change.replaced) database = {};
  change.kept = database.lines.size();
  change.too_few = update.covered && lacks_most && !change.replaced;
  // A few new records do not make the rest current.
  if (update.covered && !change.too_few) {
    database.newest = std::max(database.newest, update.newest);
    database.partial = false;
  }
  change.partial = database.partial;
  for (const std::string& id : update.ids) {
    const OsvRecord& record = records_.at(id);
    // An older copy must not pass for current.
    if (record.modified < database.modified[id]) continue;
    change.kept -= database.lines.erase(id);
    if (const auto found = record.lines.find(ecosystem);
        found != record.lines.end()) {
      database.lines[id] = found->second;
      ++change.loaded;
    }
  }
  return change;
}

absl::StatusOr<std::map<std::string, Advisories::Change>> Advisories::Write(
    const Path& directory) const {
  std::map<std::string, Change> changes;
  std::map<std::string, OsvDatabase> databases;
  for (const auto& [ecosystem, update] : updates_) {
    absl::StatusOr<OsvDatabase> database =
        OsvDatabase::Read(directory, ecosystem);
    // A complete copy also repairs a damaged database.
    if (absl::IsNotFound(database.status()) ||
        (!database.ok() && update.covered)) {
      database = OsvDatabase();
      database->partial = true;
    }
    RETURN_IF_ERROR(database.status());
    const Change change = Apply(ecosystem, update, *database);
    if (change.loaded == 0 && change.kept == change.before) continue;
    changes[ecosystem] = change;
    databases[ecosystem] = *std::move(database);
  }
  if (changes.empty()) {
    return Invalid("the sources have no records for ",
                   absl::StrJoin(AuditedEcosystems(), ", "),
                   ", except for older copies of loaded records");
  }
  for (const auto& [ecosystem, database] : databases)
    RETURN_IF_ERROR(database.Write(directory, ecosystem));
  return changes;
}

}  // namespace agentvault::cli
