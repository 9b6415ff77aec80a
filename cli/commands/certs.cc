#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "cli/arguments.h"
#include "cli/commands/commands.h"
#include "cli/local/run_state.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/net/certificates.h"

namespace agentvault::cli {
namespace {

struct CertsFlags : Flags {
  const std::string& directory =
      Option("DIRECTORY", "The directory to use as AGENT_VAULT_TLS_DIR",
             {.required = true});
  const Strings& hosts = Option<Strings>(
      "--host SERVICE=NAME",
      "Add a DNS name or an address to a certificate; may be repeated");
  const std::string& valid_for =
      Option("--valid-for DURATION", "How long the certificates are valid",
             {.by_default = "90d"});
};

using HostsByService = std::map<std::string, std::set<std::string>>;

// Includes the hosts of the certificates that are being renewed.
absl::StatusOr<HostsByService> ReadHosts(const Settings& settings,
                                         const CertsFlags& flags) {
  HostsByService hosts;
  for (const char* service : kServices) {
    hosts[service] = {CertificateNameOf(service), "localhost", "127.0.0.1"};
    if (const auto old = Certificate::Load(settings.TlsOf(service)); old.ok()) {
      hosts[service].merge(old->Hosts());
    }
  }
  for (const std::string& text : flags.hosts) {
    const auto [service, name] = SplitAssignment(text);
    if (!hosts.contains(service) || name.empty() ||
        absl::StrContains(absl::AsciiStrToLower(name), CertificateNameOf(""))) {
      return Invalid(
          "--host: expected SERVICE=NAME, such as gateway=vault.example.com, "
          "not '",
          OneLine(text), "'");
    }
    hosts[service].insert(name);
  }
  return hosts;
}

absl::StatusOr<Certificate> OpenAuthority(const Path& directory) {
  const TlsFiles files{.certificate = directory / "ca.crt",
                       .key = directory / "ca.key"};
  if (Exists(files.certificate)) return Certificate::Load(files);
  ASSIGN_OR_RETURN(Certificate authority,
                   Certificate::NewAuthority("Agent Vault CA"));
  RETURN_IF_ERROR(MakeDirectories(directory));
  RETURN_IF_ERROR(WriteFile(files.key, authority.KeyPem()));
  RETURN_IF_ERROR(WriteFile(files.certificate, authority.Pem(), 0644));
  return authority;
}

Exit IssueCertificates(const Invocation& invocation, const CertsFlags& flags) {
  const Settings settings{.tls_directory = flags.directory};
  const absl::StatusOr<Millis> life = ParseDuration(flags.valid_for);
  RETURN_IF_ERROR(Annotate(life.status(), "--valid-for"));
  ASSIGN_OR_RETURN(const HostsByService hosts, ReadHosts(settings, flags));
  ASSIGN_OR_RETURN(const Certificate authority, OpenAuthority(flags.directory));
  // It may hold a second CA, while one replaces the other.
  ASSIGN_OR_RETURN(const std::string trusted,
                   ReadFile(settings.tls_directory / "ca.crt"));

  std::map<std::string, Certificate> issued;
  for (const auto& [service, names] : hosts) {
    // A renewal keeps the key, so that a running service never reads half a
    // pair.
    const absl::StatusOr<Certificate> old =
        Certificate::Load(settings.TlsOf(service));
    ASSIGN_OR_RETURN(
        issued[service],
        authority.Issue({service,
                         {names.begin(), names.end()},
                         absl::FromChrono(*life),
                         /*for_clients_too=*/true},
                        old.ok() ? old->key : Certificate::NewKey()));
  }
  for (const auto& [service, certificate] : issued) {
    const TlsFiles files = settings.TlsOf(service);
    RETURN_IF_ERROR(MakeDirectories(files.key.parent_path()));
    RETURN_IF_ERROR(WriteFile(files.ca, trusted, 0644));
    RETURN_IF_ERROR(WriteFile(files.key, certificate.KeyPem()));
    RETURN_IF_ERROR(WriteFile(files.certificate, certificate.Pem(), 0644));
  }
  const std::string until = Timestamp(issued.at("gateway").Expiry());
  return invocation.Show(
      {{"directory", flags.directory},
       {"valid_until", until},
       {"hosts", hosts}},
      absl::StrCat("Certificates for the four services are in ",
                   flags.directory, ", valid until ", until.substr(0, 10),
                   ".\nGive each service only its own directory, and keep "
                   "ca.key private.\n"));
}

}  // namespace

void AddCertsCommand(Subcommand& program) {
  program.Add("certs",
              "Create a CA and the services' TLS certificates, or renew them",
              IssueCertificates, Needs::kNothing);
}

}  // namespace agentvault::cli
