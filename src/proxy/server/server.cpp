#include "proxy/server/server.h"

#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

#include "proxy/server/connection.h"

namespace rowferry::proxy {
namespace {

using asio::ip::tcp;

constexpr std::chrono::milliseconds between_watches{200};
constexpr std::chrono::seconds longest_drain{5};

Result<asio::ssl::context> tls_for(const ServerSettings& settings) try {
  asio::ssl::context tls(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
  // Without this, a key that is encrypted would be asked for on the terminal.
  tls.set_password_callback([](auto... /*wanted*/) { return std::string(); });
  tls.use_certificate_chain_file(settings.certificate);
  tls.use_private_key_file(settings.private_key, asio::ssl::context::pem);
  if (!settings.client_authority.empty()) {
    tls.load_verify_file(settings.client_authority);
    tls.set_verify_mode(asio::ssl::verify_peer | asio::ssl::verify_fail_if_no_peer_cert);
    SSL_CTX_set_num_tickets(tls.native_handle(), 0);
  }
  return tls;
} catch (const std::system_error& problem) {
  return fail(Fault::usage, "TLS cannot be set up: {}", problem.what())
      .hint(
          "give files in PEM form, with a key that belongs to the certificate and has no password");
}

class SocketServer final : public Server {
 public:
  explicit SocketServer(Commons commons) : commons_(std::move(commons)) {}
  SocketServer(const SocketServer&) = delete;
  SocketServer& operator=(const SocketServer&) = delete;
  ~SocketServer() override { commons_.open.clear(); }  // Their sockets need the context.

  Result<void> bind() try {
    const Address& wanted = commons_.settings.listen;
    const tcp::endpoint endpoint =
        *tcp::resolver(context_)
             .resolve(wanted.host, fmt::to_string(wanted.port.value_or(0)))
             .begin();
    acceptor_ = tcp::acceptor(context_, endpoint);
    bound_ = acceptor_.local_endpoint();
    return {};
  } catch (const std::system_error& problem) {
    return fail(Fault::usage, "cannot listen on {}:{}: {}", commons_.settings.listen.host,
                commons_.settings.listen.port.value_or(0), problem.code().message());
  }

  Address address() const override { return {bound_.address().to_string(), bound_.port()}; }
  bool is_on_loopback() const override { return bound_.address().is_loopback(); }

  void run(Service& service, const std::stop_token& stop) override {
    commons_.service = &service;
    const std::stop_callback on_stop(stop, [this] { asio::post(context_, [this] { drain(); }); });
    watch();
    context_.run();
  }

  void announce(std::string sort, std::string event) override {
    post([this, sort = std::move(sort), event = std::move(event)] {
      for (const auto& connection : auto(commons_.open)) connection->announce(sort, event);
    });
  }

  asio::io_context& context() override { return context_; }
  void post(std::move_only_function<void()> job) override { asio::post(context_, std::move(job)); }
  std::size_t connections() const override { return commons_.open.size(); }
  void limit_version(int newest) override { commons_.newest_version = newest; }

 private:
  // After a failure, such as a lack of descriptors, the next watch starts it again.
  void accept() {
    is_accepting_ = true;
    acceptor_.async_accept([this](const asio::error_code& problem, tcp::socket socket) {
      is_accepting_ = false;
      if (problem) return;
      if (commons_.open.size() < commons_.settings.max_connections) {
        const auto connection = std::make_shared<Connection>(std::move(socket), commons_);
        commons_.open.insert(connection);
        connection->start();
      }
      accept();
    });
  }

  void watch() {
    commons_.service->watch();
    for (const auto& connection : auto(commons_.open)) connection->watch();
    const bool is_idle = commons_.open.empty() && commons_.running == 0;
    if (commons_.is_draining && (is_idle || Connection::Clock::now() > drained_by_))
      return context_.stop();
    if (!is_accepting_ && !commons_.is_draining) accept();
    timer_.expires_after(between_watches);
    timer_.async_wait([this](const asio::error_code& /*cancelled*/) { watch(); });
  }

  void drain() {
    commons_.is_draining = true;
    drained_by_ = Connection::Clock::now() + longest_drain;
    acceptor_.close();
    timer_.cancel();
  }

  Commons commons_;
  asio::io_context context_{1};
  tcp::acceptor acceptor_{context_};
  tcp::endpoint bound_;
  asio::steady_timer timer_{context_};
  bool is_accepting_ = false;
  Connection::Clock::time_point drained_by_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::listen(const ServerSettings& settings) {
  Commons commons{settings, TRY(Logins::read(settings.logins_file))};
  if (!settings.certificate.empty()) commons.tls = TRY(tls_for(settings));
  auto server = std::make_unique<SocketServer>(std::move(commons));
  TRY(server->bind());
  return server;
}

}  // namespace rowferry::proxy
