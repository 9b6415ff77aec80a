#include "services/executor/egress/tls.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/net/addresses.h"
#include "openssl/err.h"
#include "openssl/ssl.h"

namespace agentvault::executor {
namespace {

std::string Drain(BIO* memory) {
  std::string bytes(BIO_ctrl_pending(memory), '\0');
  BIO_read(memory, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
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
  bool Handshake() {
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
  ASSIGN_OR_RETURN(authority.own_,
                   Certificate::NewAuthority("Agent Vault egress CA"));
  // It lasts as long as the process, whatever the clock said at its start.
  X509* x509 = authority.own_.x509.get();
  if (ASN1_TIME_set_string_X509(X509_getm_notBefore(x509), "19700102000000Z") !=
          1 ||
      ASN1_TIME_set_string_X509(X509_getm_notAfter(x509), "99991231235959Z") !=
          1 ||
      X509_sign(x509, authority.own_.key.get(), EVP_sha256()) <= 0) {
    return absl::InternalError(
        "OpenSSL could not create the proxy's CA certificate");
  }
  authority.pem_ = authority.own_.Pem();
  authority.host_key_ = Certificate::NewKey();
  authority.context_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = authority.context_.get();
  if (context == nullptr)
    return absl::InternalError("OpenSSL could not be initialized");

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
  const absl::StatusOr<Certificate> certificate = own_.Issue(
      {"Agent Vault egress proxy", {bare}, absl::Hours(7 * 24)}, host_key_);
  auto stream = std::make_unique<TlsStream>(plain, context_.get());
  stream->Feed(first);
  const bool connected =
      certificate.ok() &&
      SSL_use_certificate(stream->tls(), certificate->x509.get()) == 1 &&
      SSL_use_PrivateKey(stream->tls(), host_key_.get()) == 1 &&
      stream->Handshake();

  const char* given =
      SSL_get_servername(stream->tls(), TLSEXT_NAMETYPE_host_name);
  const absl::string_view name =
      given == nullptr ? "" : absl::StripSuffix(given, ".");
  if (name.empty() ? connected && !is_address
                   : !absl::EqualsIgnoreCase(name, bare)) {
    return absl::PermissionDeniedError(absl::StrCat(
        "the tunnel is to ", host, ", but the TLS server name is '",
        OneLine(name, 260), "'"));
  }
  if (!connected) {
    return Invalid(
        "the TLS handshake did not finish; the client must trust "
        "$SSL_CERT_FILE");
  }
  return stream;
}

}  // namespace agentvault::executor
