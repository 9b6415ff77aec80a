#include "services/executor/egress/tls.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/provenance/crypto.h"
#include "openssl/err.h"
#include "openssl/pem.h"
#include "openssl/ssl.h"
#include "openssl/x509v3.h"
#include "services/executor/egress/addresses.h"

namespace agentvault::executor {
namespace {

using Extensions = std::vector<std::pair<int, std::string>>;

std::shared_ptr<EVP_PKEY> NewKey() {
  return {EVP_EC_gen("P-256"), EVP_PKEY_free};
}

std::string Drain(BIO* memory) {
  std::string bytes(BIO_ctrl_pending(memory), '\0');
  BIO_read(memory, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

// Null if it fails. With no `issuer`, it is self-signed.
std::shared_ptr<X509> Issue(const char* name, EVP_PKEY* key, X509* issuer,
                            EVP_PKEY* issuers_key, Extensions extensions) {
  constexpr int kDay = 24 * 60 * 60;
  const std::shared_ptr<X509> made(X509_new(), X509_free);
  X509* certificate = made.get();
  if (issuer == nullptr) issuer = certificate;
  uint64_t serial = 0;
  RandomBytes(7).copy(reinterpret_cast<char*>(&serial), 7);
  bool ok =
      X509_set_version(certificate, X509_VERSION_3) == 1 &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial + 1) ==
          1 &&
      X509_gmtime_adj(X509_getm_notBefore(certificate), -kDay) != nullptr &&
      X509_gmtime_adj(X509_getm_notAfter(certificate),
                      (issuer == certificate ? 3650 : 7) * kDay) != nullptr &&
      X509_NAME_add_entry_by_txt(
          X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
          reinterpret_cast<const unsigned char*>(name), -1, -1, 0) == 1 &&
      X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
      X509_set_pubkey(certificate, key) == 1;

  // Strict clients, such as Python 3.13, demand these two.
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  extensions.emplace_back(NID_authority_key_identifier, "keyid:always");
  X509V3_CTX context = {};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, void (*)(X509_EXTENSION*)> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()),
        X509_EXTENSION_free);
    ok = ok && extension != nullptr &&
         X509_add_ext(certificate, extension.get(), -1) == 1;
  }
  return ok && X509_sign(certificate, issuers_key, EVP_sha256()) > 0 ? made
                                                                     : nullptr;
}

class TlsStream : public Stream {
 public:
  TlsStream(Stream& plain, SSL_CTX* context)
      : plain_(plain), tls_(SSL_new(context), SSL_free) {
    SSL_set_bio(tls(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_accept_state(tls());
  }

  ~TlsStream() override {
    if (SSL_is_init_finished(tls()) == 1) SSL_shutdown(tls());
    Flush();
    ERR_clear_error();
  }

  SSL* tls() const { return tls_.get(); }
  void Feed(const std::string& bytes) const {
    BIO_write(SSL_get_rbio(tls()), bytes.data(),
              static_cast<int>(bytes.size()));
  }
  bool ShakeHands() {
    return Retry([this] { return SSL_do_handshake(tls()); }) > 0;
  }

  std::string Read() override {
    std::string bytes(SSL3_RT_MAX_PLAIN_LENGTH, '\0');
    bytes.resize(std::max(0, Retry([&] {
                            return SSL_read(tls(), bytes.data(),
                                            static_cast<int>(bytes.size()));
                          })));
    return bytes;
  }

  bool Write(absl::string_view bytes) override {
    return bytes.empty() || (SSL_write(tls(), bytes.data(),
                                       static_cast<int>(bytes.size())) > 0 &&
                             Flush());
  }

 private:
  bool Flush() { return plain_.Write(Drain(SSL_get_wbio(tls()))); }

  // Feeds OpenSSL until the operation ends one way or the other.
  template <typename Operation>
  int Retry(const Operation& operation) {
    while (true) {
      ERR_clear_error();
      const int result = operation();
      const bool starved = SSL_get_error(tls(), result) == SSL_ERROR_WANT_READ;
      Flush();
      const std::string more = starved ? plain_.Read() : "";
      if (more.empty()) return result;
      Feed(more);
    }
  }

  Stream& plain_;
  std::unique_ptr<SSL, void (*)(SSL*)> tls_;
};

}  // namespace

absl::StatusOr<CertificateAuthority> CertificateAuthority::Make() {
  CertificateAuthority authority;
  authority.key_ = NewKey();
  authority.host_key_ = NewKey();
  authority.context_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  authority.certificate_ =
      Issue("Agent Vault egress CA", authority.key_.get(), nullptr,
            authority.key_.get(),
            {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
             {NID_key_usage, "critical,keyCertSign"}});
  const std::unique_ptr<BIO, int (*)(BIO*)> pem(BIO_new(BIO_s_mem()), BIO_free);
  SSL_CTX* context = authority.context_.get();
  if (context == nullptr || authority.certificate_ == nullptr ||
      PEM_write_bio_X509(pem.get(), authority.certificate_.get()) != 1) {
    return absl::InternalError("OpenSSL could not make the proxy's CA");
  }
  authority.pem_ = Drain(pem.get());

  // No session is resumed, so each connection says its own name, and none
  // shares anything with another step's.
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  return authority;
}

absl::StatusOr<std::unique_ptr<Stream>> CertificateAuthority::Accept(
    Stream& plain, const std::string& first, const std::string& host) const {
  const std::string bare(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  const bool is_address = IpAddress::Parse(bare).has_value();
  const std::shared_ptr<X509> certificate =
      Issue("Agent Vault egress proxy", host_key_.get(), certificate_.get(),
            key_.get(),
            {{NID_subject_alt_name, (is_address ? "IP:" : "DNS:") + bare},
             {NID_key_usage, "critical,digitalSignature"},
             {NID_ext_key_usage, "serverAuth"}});
  auto stream = std::make_unique<TlsStream>(plain, context_.get());
  stream->Feed(first);
  const bool shook =
      certificate != nullptr &&
      SSL_use_certificate(stream->tls(), certificate.get()) == 1 &&
      SSL_use_PrivateKey(stream->tls(), host_key_.get()) == 1 &&
      stream->ShakeHands();

  const char* given =
      SSL_get_servername(stream->tls(), TLSEXT_NAMETYPE_host_name);
  const absl::string_view name =
      given == nullptr ? "" : absl::StripSuffix(given, ".");
  if (name.empty() ? shook && !is_address
                   : !absl::EqualsIgnoreCase(name, bare)) {
    return absl::PermissionDeniedError(absl::StrCat("the tunnel is to ", host,
                                                    ", and its TLS names '",
                                                    OneLine(name, 260), "'"));
  }
  if (!shook) {
    return Invalid(
        "the TLS handshake was not finished; the client must trust "
        "$SSL_CERT_FILE");
  }
  return stream;
}

}  // namespace agentvault::executor
