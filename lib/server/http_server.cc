#include "lib/server/http_server.h"

#include <sys/socket.h>

#include <utility>

#include "lib/base/status.h"
#include "lib/net/certificates.h"

namespace agentvault {
namespace {

int UseCertificate(SSL* connection, void* argument) {
  const auto& files = *static_cast<const TlsFiles*>(argument);
  return SSL_use_certificate_chain_file(connection,
                                        files.certificate.c_str()) == 1
             ? SSL_use_PrivateKey_file(connection, files.key.c_str(),
                                       SSL_FILETYPE_PEM)
             : 0;
}

std::unique_ptr<httplib::Server> NewServer(TlsFiles& tls) {
  if (tls.empty()) return std::make_unique<httplib::Server>();
  return std::make_unique<httplib::SSLServer>([&tls](SSL_CTX& context) {
    SSL_CTX_set_cert_cb(&context, UseCertificate, &tls);
    SSL_CTX_set_options(&context, SSL_OP_NO_RENEGOTIATION);
    return SSL_CTX_set_min_proto_version(&context, TLS1_2_VERSION) == 1;
  });
}

}  // namespace

HttpServer::HttpServer(Listener listener, size_t threads)
    : listener_(std::move(listener)), server_(NewServer(listener_.tls)) {
  // One request a connection, so that idle clients hold no thread.
  server_->set_keep_alive_max_count(1);
  server_->set_keep_alive_timeout(2);
  server_->set_tcp_nodelay(true);
  server_->new_task_queue = [threads] {
    return new httplib::ThreadPool(threads);
  };
  server_->set_socket_options([this](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    socket_ = socket;
  });
}

HttpServer::~HttpServer() {
  while (thread_.joinable() && !server_->is_running())
    std::this_thread::yield();
  server_->stop();
}

absl::Status HttpServer::Start() {
  if (!listener_.tls.empty())
    RETURN_IF_ERROR(Certificate::Load(listener_.tls).status());
  if (!server_->bind_to_port(listener_.address.host, listener_.address.port)) {
    return listener_.Taken();
  }
  listen(socket_, SOMAXCONN);  // The library's own backlog is 5.
  thread_ = std::jthread([this] { server_->listen_after_bind(); });
  return absl::OkStatus();
}

}  // namespace agentvault
