// X.509, for the services and for the egress proxy.

#ifndef LIB_NET_CERTIFICATES_H_
#define LIB_NET_CERTIFICATES_H_

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "lib/config/settings.h"
#include "openssl/types.h"

namespace agentvault {

// The DNS name that gives a certificate a service's role. Callers look for it
// whatever address they dial.
std::string CertificateNameOf(const std::string& service);

// A certificate with its private key.
struct Certificate {
  struct Terms {
    std::string common_name;
    // DNS names and IP addresses.
    std::vector<std::string> hosts;
    absl::Duration life;
    bool for_clients_too = false;
  };

  static std::shared_ptr<EVP_PKEY> NewKey();
  static absl::StatusOr<Certificate> NewAuthority(const std::string& name);
  static absl::StatusOr<Certificate> Load(const TlsFiles& files);

  // For an authority.
  absl::StatusOr<Certificate> Issue(const Terms& terms,
                                    std::shared_ptr<EVP_PKEY> its_key) const;

  std::string Pem() const;
  std::string KeyPem() const;
  std::set<std::string> Hosts() const;
  absl::Time Expiry() const;

  std::shared_ptr<X509> x509;
  std::shared_ptr<EVP_PKEY> key;
};

// Says what the other services would have against this one's certificate.
absl::Status CheckServiceCertificate(const TlsFiles& files,
                                     const std::string& service);

}  // namespace agentvault

#endif  // LIB_NET_CERTIFICATES_H_
