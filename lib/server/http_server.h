#ifndef LIB_SERVER_HTTP_SERVER_H_
#define LIB_SERVER_HTTP_SERVER_H_

#include <cstddef>
#include <memory>
#include <thread>

#include "absl/status/status.h"
#include "httplib.h"
#include "lib/config/settings.h"

namespace agentvault {

// An HTTP or HTTPS port. It reads its certificate for each connection, so a
// renewed one is used at once. Destroying it waits for the requests in hand.
class HttpServer {
 public:
  HttpServer(Listener listener, size_t threads);
  ~HttpServer();

  // For its handlers, before Start.
  httplib::Server& routes() { return *server_; }

  absl::Status Start();

 private:
  Listener listener_;
  std::unique_ptr<httplib::Server> server_;
  int socket_ = -1;
  std::jthread thread_;
};

}  // namespace agentvault

#endif  // LIB_SERVER_HTTP_SERVER_H_
