#ifndef SERVICES_EXECUTOR_EGRESS_TLS_H_
#define SERVICES_EXECUTOR_EGRESS_TLS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "lib/net/certificates.h"
#include "openssl/types.h"
#include "services/executor/sandbox/stream.h"

namespace agentvault::executor {

// Issues certificates for any host, which only sandboxes trust. Its keys never
// leave this process's memory. Thread-safe.
class CertificateAuthority {
 public:
  static absl::StatusOr<CertificateAuthority> Make();

  const std::string& pem() const { return pem_; }

  // Terminates the TLS that a step starts on `plain`, which must outlive the
  // result. `first` was read from it already. PermissionDenied if the step asks
  // for another name than `host`; InvalidArgument if it does not finish a
  // handshake.
  absl::StatusOr<std::unique_ptr<Stream>> Accept(Stream& plain,
                                                 const std::string& first,
                                                 const std::string& host) const;

 private:
  CertificateAuthority() = default;

  Certificate own_;
  std::shared_ptr<EVP_PKEY> host_key_;
  std::shared_ptr<SSL_CTX> context_;
  std::string pem_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_EGRESS_TLS_H_
