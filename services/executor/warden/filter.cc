#include "services/executor/warden/filter.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "lib/base/unique_fd.h"
#include "services/executor/warden/system.h"

namespace agentvault::warden {
namespace {

class Builder {
 public:
  Builder() : context_(seccomp_init(SCMP_ACT_ERRNO(ENOSYS)), seccomp_release) {
    Require(context_ != nullptr &&
                seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH,
                                 SCMP_ACT_NOTIFY) == 0,
            "seccomp_init");
  }

  void Add(uint32_t action, int call, const scmp_arg_cmp* test = nullptr) {
    Require(seccomp_rule_add_array(context_.get(), action, call,
                                   test == nullptr ? 0 : 1, test) == 0,
            "seccomp_rule_add");
  }

  // Notifies if any bit of `mask` in the argument differs from `value`.
  void AllowOnly(int call, unsigned argument, uint64_t mask, uint64_t value) {
    const scmp_arg_cmp same = {argument, SCMP_CMP_MASKED_EQ, mask, value};
    Add(SCMP_ACT_ALLOW, call, &same);
    // libseccomp has no masked "not equal", so that takes one rule for each
    // bit.
    for (uint64_t bit = 1; bit != 0; bit <<= 1) {
      const scmp_arg_cmp differs = {argument, SCMP_CMP_MASKED_EQ, bit,
                                    ~value & bit};
      if ((mask & bit) != 0) Add(SCMP_ACT_NOTIFY, call, &differs);
    }
  }

  std::vector<sock_filter> Export() {
    const UniqueFd file(memfd_create("filter", MFD_CLOEXEC));
    Require(seccomp_export_bpf(context_.get(), file.get()) == 0,
            "seccomp_export_bpf");
    const off_t size = lseek(file.get(), 0, SEEK_CUR);
    std::vector<sock_filter> program(size / sizeof(sock_filter));
    Require(pread(file.get(), program.data(), size, 0) == size, "read filter");
    return program;
  }

 private:
  std::unique_ptr<void, void (*)(void*)> context_;
};

// Where the registers alone show that a call is harmless, it is not trapped.
void Watch(Builder& builder, int number, const WatchedCall& call,
           bool watch_listings) {
  if (call.rule == Rule::kNamespace) {
    builder.AllowOnly(number, 0, kNamespaceFlags, 0);
  } else if (call.rule == Rule::kOpen && call.key != kNone && !watch_listings) {
    // Opening a directory to list it.
    builder.AllowOnly(number, call.key, O_DIRECTORY | O_ACCMODE | O_CREAT,
                      O_DIRECTORY);
  } else if (std::string_view(call.name) == "sendto") {
    // With no address, it goes where `connect` was allowed to.
    const scmp_arg_cmp connected = {4, SCMP_CMP_EQ, 0, 0};
    const scmp_arg_cmp addressed = {4, SCMP_CMP_NE, 0, 0};
    builder.Add(SCMP_ACT_ALLOW, number, &connected);
    builder.Add(SCMP_ACT_NOTIFY, number, &addressed);
  } else {
    builder.Add(SCMP_ACT_NOTIFY, number);
  }
}

}  // namespace

Filter::Filter(const Setup& setup) {
  // Spares libseccomp from probing the kernel; Install finds out soon enough.
  seccomp_api_set(5);
  Builder builder;
  for (const std::string& name : OrdinaryCalls()) {
    const int number = seccomp_syscall_resolve_name(name.c_str());
    if (number >= 0) builder.Add(SCMP_ACT_ALLOW, number);
  }
  for (const WatchedCall& call : WatchedCalls()) {
    const int number = seccomp_syscall_resolve_name(call.name);
    if (number < 0) continue;
    if (call.rule == Rule::kExec
            ? setup.traps_programs()
            : !setup.leaves_files_to_kernel() || !IsAboutFiles(call.rule)) {
      Watch(builder, number, call, !setup.sensitive_files().empty());
    } else {
      builder.Add(SCMP_ACT_ALLOW, number);
    }
    by_number_.resize(std::max<size_t>(by_number_.size(), number + 1));
    by_number_[number] = &call;
  }
  program_ = builder.Export();
}

int Filter::Install() {
  sock_fprog program = {static_cast<uint16_t>(program_.size()),
                        program_.data()};
  const auto install = [&](unsigned flags) {
    return static_cast<int>(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                    flags | SECCOMP_FILTER_FLAG_NEW_LISTENER,
                                    &program));
  };
  // Since Linux 5.19, a signal need not abandon a call that is being judged.
  const int listener = install(SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
  return listener >= 0 ? listener : install(0);
}

const WatchedCall* Filter::Find(uint32_t architecture, int number) const {
  // x32 shares x86-64's architecture, but its numbers are past the table's end.
  return architecture == seccomp_arch_native() &&
                 static_cast<size_t>(number) < by_number_.size()
             ? by_number_[number]
             : nullptr;
}

std::string Filter::NameOf(uint32_t architecture, int number) {
  const std::unique_ptr<char, void (*)(void*)> name(
      seccomp_syscall_resolve_num_arch(architecture, number), std::free);
  return name ? name.get() : "number " + std::to_string(number);
}

}  // namespace agentvault::warden
