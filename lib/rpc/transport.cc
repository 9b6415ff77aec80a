#include "lib/rpc/transport.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "grpcpp/security/tls_credentials_options.h"
#include "lib/net/certificates.h"

namespace agentvault {
namespace {

namespace tls_api = grpc::experimental;

void Watch(const TlsFiles& tls, tls_api::TlsCredentialsOptions& options) {
  options.watch_root_certs();
  if (!tls.certificate.empty()) options.watch_identity_key_cert_pairs();
}

std::shared_ptr<tls_api::CertificateProviderInterface> Reader(
    const TlsFiles& tls) {
  return std::make_shared<tls_api::FileWatcherCertificateProvider>(
      tls.key, tls.certificate, tls.ca, /*refresh_interval_sec=*/2);
}

bool Has(const grpc::AuthContext* connection, const char* property,
         const std::string& value) {
  if (connection == nullptr) return false;
  const std::vector<grpc::string_ref> values =
      connection->FindPropertyValues(property);
  return std::ranges::count(values, grpc::string_ref(value)) > 0;
}

}  // namespace

std::shared_ptr<grpc::ChannelCredentials> ClientTransport(const TlsFiles& tls) {
  if (tls.empty()) return grpc::InsecureChannelCredentials();
  tls_api::TlsChannelCredentialsOptions options;
  options.set_certificate_provider(Reader(tls));
  Watch(tls, options);
  options.set_verify_server_certs(true);
  options.set_certificate_verifier(
      std::make_shared<tls_api::HostNameCertificateVerifier>());
  return tls_api::TlsCredentials(options);
}

std::shared_ptr<grpc::ServerCredentials> ServerTransport(const TlsFiles& tls) {
  if (tls.empty()) return grpc::InsecureServerCredentials();
  tls_api::TlsServerCredentialsOptions options(Reader(tls));
  Watch(tls, options);
  options.set_cert_request_type(GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  return tls_api::TlsServerCredentials(options);
}

absl::Status CheckCallerIs(const std::string& service,
                           const grpc::AuthContext* connection) {
  if (Has(connection, GRPC_TRANSPORT_SECURITY_TYPE_PROPERTY_NAME, "insecure") ||
      Has(connection, GRPC_PEER_DNS_PROPERTY_NAME,
          CertificateNameOf(service))) {
    return absl::OkStatus();
  }
  return absl::UnauthenticatedError(
      absl::StrCat("the ", service, " must present a certificate for ",
                   CertificateNameOf(service)));
}

}  // namespace agentvault
