#include "lib/net/certificates.h"

#include <arpa/inet.h>

#include <ctime>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "openssl/err.h"
#include "openssl/pem.h"
#include "openssl/rand.h"
#include "openssl/ssl.h"
#include "openssl/x509v3.h"
#include "re2/re2.h"

namespace agentvault {
namespace {

using Extensions = std::vector<std::pair<int, std::string>>;
using Context = std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)>;

std::string LastError() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason == nullptr ? "it cannot be read" : reason;
}

template <typename Writer>
std::string Written(const Writer& write) {
  const std::unique_ptr<BIO, int (*)(BIO*)> memory(BIO_new(BIO_s_mem()),
                                                   BIO_free);
  write(memory.get());
  char* data = nullptr;
  const size_t size = BIO_get_mem_data(memory.get(), &data);
  return {data, size};
}

bool SetTime(ASN1_TIME* field, absl::Time time) {
  return ASN1_TIME_set(field, absl::ToTimeT(time)) != nullptr;
}

// With no `issuer`, it is self-signed.
absl::StatusOr<Certificate> Make(const Certificate::Terms& terms,
                                 std::shared_ptr<EVP_PKEY> key,
                                 const Certificate* issuer,
                                 Extensions extensions) {
  Certificate made{{X509_new(), X509_free}, std::move(key)};
  X509* x509 = made.x509.get();
  if (issuer == nullptr) issuer = &made;
  uint64_t serial = 0;
  // It starts a day ago, for a peer whose clock is behind.
  bool ok =
      RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) ==
          1 &&
      X509_set_version(x509, X509_VERSION_3) == 1 &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(x509), serial | 1) == 1 &&
      SetTime(X509_getm_notBefore(x509), absl::Now() - absl::Hours(24)) &&
      SetTime(X509_getm_notAfter(x509), absl::Now() + terms.life) &&
      X509_NAME_add_entry_by_txt(
          X509_get_subject_name(x509), "CN", MBSTRING_ASC,
          reinterpret_cast<const unsigned char*>(terms.common_name.c_str()), -1,
          -1, 0) == 1 &&
      X509_set_issuer_name(x509, X509_get_subject_name(issuer->x509.get())) ==
          1 &&
      X509_set_pubkey(x509, made.key.get()) == 1;

  // Strict clients, such as Python 3.13, demand these two.
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  extensions.emplace_back(NID_authority_key_identifier, "keyid:always");
  X509V3_CTX context = {};
  X509V3_set_ctx(&context, issuer->x509.get(), x509, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, void (*)(X509_EXTENSION*)> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()),
        X509_EXTENSION_free);
    ok = ok && extension != nullptr &&
         X509_add_ext(x509, extension.get(), -1) == 1;
  }
  if (ok && X509_sign(x509, issuer->key.get(), EVP_sha256()) > 0) return made;
  return absl::InternalError("OpenSSL could not create a certificate: " +
                             LastError());
}

absl::StatusOr<std::string> AlternativeName(const std::string& host) {
  static const LazyRE2 kDnsName = {R"((\*\.)?[\w.-]{1,253})"};
  in6_addr address = {};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1 ||
      inet_pton(AF_INET6, host.c_str(), &address) == 1) {
    return "IP:" + host;
  }
  if (RE2::FullMatch(host, *kDnsName)) return "DNS:" + host;
  return Invalid("'", OneLine(host), "' is not a DNS name or an IP address");
}

// Holds the certificate, its chain and its key, which match.
absl::StatusOr<Context> LoadContext(const TlsFiles& files) {
  for (const Path& file : {files.certificate, files.key}) {
    RETURN_IF_ERROR(ReadFile(file).status());
  }
  Context context(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  // Or a key with a passphrase would be asked about on the terminal.
  SSL_CTX_set_default_passwd_cb(context.get(),
                                [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context.get(),
                                         files.certificate.c_str()) != 1) {
    return Invalid(files.certificate.string(),
                   " is not a PEM certificate: ", LastError());
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), files.key.c_str(),
                                  SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return Invalid(files.key.string(), " is not the private key of ",
                   files.certificate.string(), ": ", LastError());
  }
  return context;
}

}  // namespace

std::string CertificateNameOf(const std::string& service) {
  return service + ".agent-vault.internal";
}

std::shared_ptr<EVP_PKEY> Certificate::NewKey() {
  return {EVP_EC_gen("P-256"), EVP_PKEY_free};
}

absl::StatusOr<Certificate> Certificate::NewAuthority(const std::string& name) {
  return Make({name, {}, absl::Hours(24 * 3650)}, NewKey(), nullptr,
              {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
               {NID_key_usage, "critical,keyCertSign"}});
}

absl::StatusOr<Certificate> Certificate::Load(const TlsFiles& files) {
  ASSIGN_OR_RETURN(const Context context, LoadContext(files));
  return Certificate{
      {X509_dup(SSL_CTX_get0_certificate(context.get())), X509_free},
      {EVP_PKEY_dup(SSL_CTX_get0_privatekey(context.get())), EVP_PKEY_free}};
}

absl::StatusOr<Certificate> Certificate::Issue(
    const Terms& terms, std::shared_ptr<EVP_PKEY> its_key) const {
  std::vector<std::string> names;
  for (const std::string& host : terms.hosts) {
    ASSIGN_OR_RETURN(names.emplace_back(), AlternativeName(host));
  }
  return Make(
      terms, std::move(its_key), this,
      {{NID_subject_alt_name, absl::StrJoin(names, ",")},
       {NID_key_usage, "critical,digitalSignature"},
       {NID_ext_key_usage,
        terms.for_clients_too ? "serverAuth,clientAuth" : "serverAuth"}});
}

std::string Certificate::Pem() const {
  return Written([this](BIO* to) { PEM_write_bio_X509(to, x509.get()); });
}

std::string Certificate::KeyPem() const {
  return Written([this](BIO* to) {
    PEM_write_bio_PrivateKey(to, key.get(), nullptr, nullptr, 0, nullptr,
                             nullptr);
  });
}

std::set<std::string> Certificate::Hosts() const {
  const std::unique_ptr<GENERAL_NAMES, void (*)(GENERAL_NAMES*)> names(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(x509.get(), NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  std::set<std::string> hosts;
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const std::string text = Written([&](BIO* to) {
      GENERAL_NAME_print(to, sk_GENERAL_NAME_value(names.get(), i));
    });
    if (text.starts_with("DNS:") || text.starts_with("IP Address:"))
      hosts.insert(text.substr(text.find(':') + 1));
  }
  return hosts;
}

absl::Time Certificate::Expiry() const {
  std::tm time = {};
  ASN1_TIME_to_tm(X509_get0_notAfter(x509.get()), &time);
  return absl::FromTM(time, absl::UTCTimeZone());
}

absl::Status CheckServiceCertificate(const TlsFiles& files,
                                     const std::string& service) {
  ASSIGN_OR_RETURN(const Context context, LoadContext(files));
  RETURN_IF_ERROR(ReadFile(files.ca).status());
  if (SSL_CTX_load_verify_file(context.get(), files.ca.c_str()) != 1) {
    return Invalid(files.ca.string(),
                   " is not a PEM certificate: ", LastError());
  }
  X509* own = SSL_CTX_get0_certificate(context.get());
  const std::string name = CertificateNameOf(service);
  if (X509_check_host(
          own, name.data(), name.size(),
          X509_CHECK_FLAG_NO_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT,
          nullptr) != 1) {
    return Invalid(files.certificate.string(), " is not the ", service,
                   "'s certificate: it lacks the DNS name ", name);
  }
  STACK_OF(X509)* chain = nullptr;
  SSL_CTX_get0_chain_certs(context.get(), static_cast<void*>(&chain));
  for (const int purpose : {X509_PURPOSE_SSL_SERVER, X509_PURPOSE_SSL_CLIENT}) {
    const std::unique_ptr<X509_STORE_CTX, void (*)(X509_STORE_CTX*)> check(
        X509_STORE_CTX_new(), X509_STORE_CTX_free);
    X509_STORE_CTX_init(check.get(), SSL_CTX_get_cert_store(context.get()), own,
                        chain);
    X509_STORE_CTX_set_purpose(check.get(), purpose);
    if (X509_verify_cert(check.get()) != 1) {
      return Invalid(
          files.certificate.string(), " is not a valid ",
          purpose == X509_PURPOSE_SSL_SERVER ? "server" : "client",
          " certificate for the CA in ", files.ca.string(), ": ",
          X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get())));
    }
  }
  return absl::OkStatus();
}

}  // namespace agentvault
