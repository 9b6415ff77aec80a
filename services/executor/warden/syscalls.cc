#include "services/executor/warden/syscalls.h"

#include <array>
#include <ranges>
#include <string_view>

namespace agentvault::warden {
namespace {

using enum Rule;

constexpr PathArguments kPath0 = {kNone, 0};
constexpr PathArguments kPath1 = {kNone, 1};
constexpr PathArguments kFd0 = {0, kNone};
constexpr PathArguments kAt0 = {0, 1};
constexpr PathArguments kAt1 = {1, 2};
constexpr PathArguments kAt2 = {2, 3};
constexpr bool kFollows = true;

constexpr auto kWatched = std::to_array<WatchedCall>({
    {"open", kOpen, "write", kPath0, {}, 1},
    {"openat", kOpen, "write", kAt0, {}, 2},
    {"openat2", kOpen, "write", kAt0},
    {"creat", kOpen, "write", kPath0},
    {"mkdir", kCreate, "create", kPath0},
    {"mkdirat", kCreate, "create", kAt0},
    {"mknod", kCreate, "create", kPath0, {}, 1},
    {"mknodat", kCreate, "create", kAt0, {}, 2},
    {"symlink", kCreate, "link", kPath1},
    {"symlinkat", kCreate, "link", kAt1},
    {"unlink", kDelete, "delete", kPath0},
    {"unlinkat", kDelete, "delete", kAt0},
    {"rmdir", kDelete, "delete", kPath0},
    {"rename", kRename, "rename", kPath0, kPath1},
    {"renameat", kRename, "rename", kAt0, kAt2},
    {"renameat2", kRename, "rename", kAt0, kAt2},
    {"link", kLink, "link", kPath0, kPath1},
    {"linkat", kLink, "link", kAt0, kAt2, 4},
    {"truncate", kModify, "truncate", kPath0, {}, kNone, kFollows},
    {"chmod", kModify, "chmod", kPath0, {}, kNone, kFollows},
    {"fchmod", kModify, "chmod", kFd0},
    {"fchmodat", kModify, "chmod", kAt0, {}, kNone, kFollows},
    {"chown", kModify, "chown", kPath0, {}, kNone, kFollows},
    {"lchown", kModify, "chown", kPath0},
    {"fchown", kModify, "chown", kFd0},
    {"fchownat", kModify, "chown", kAt0, {}, 4, kFollows},
    {"utime", kModify, "touch", kPath0, {}, kNone, kFollows},
    {"utimes", kModify, "touch", kPath0, {}, kNone, kFollows},
    {"futimesat", kModify, "touch", kAt0, {}, kNone, kFollows},
    {"utimensat", kModify, "touch", kAt0, {}, 3, kFollows},
    {"setxattr", kModify, "set attributes of", kPath0, {}, kNone, kFollows},
    {"lsetxattr", kModify, "set attributes of", kPath0},
    {"fsetxattr", kModify, "set attributes of", kFd0},
    {"removexattr", kModify, "set attributes of", kPath0, {}, kNone, kFollows},
    {"lremovexattr", kModify, "set attributes of", kPath0},
    {"fremovexattr", kModify, "set attributes of", kFd0},

    {"socket", kSocket, "open"},
    {"bind", kAddress, "create"},
    {"connect", kAddress, "connect to"},
    {"sendto", kAddress, "send to"},
    {"sendmsg", kAddress, "send to"},
    {"sendmmsg", kAddress, "send to"},

    // Here `key` is how many ids the call takes.
    {"setuid", kSetId, "call", {}, {}, 1},
    {"setgid", kSetId, "call", {}, {}, 1},
    {"setfsuid", kSetId, "call", {}, {}, 1},
    {"setfsgid", kSetId, "call", {}, {}, 1},
    {"setreuid", kSetId, "call", {}, {}, 2},
    {"setregid", kSetId, "call", {}, {}, 2},
    {"setresuid", kSetId, "call", {}, {}, 3},
    {"setresgid", kSetId, "call", {}, {}, 3},
    {"clone", kNamespace, "call"},
    {"unshare", kNamespace, "call"},
    {"prctl", kProcessControl, "call"},
    {"seccomp", kProcessControl, "call"},
    {"capset", kProcessControl, "call"},
    {"setgroups", kPrivileged, "call"},
    {"setns", kPrivileged, "call"},
    {"mount", kPrivileged, "call", kPath1},
    {"umount2", kPrivileged, "call", kPath0},
    {"chroot", kPrivileged, "call", kPath0},
    {"pivot_root", kPrivileged, "call", kPath0},
    {"fsopen", kPrivileged, "call"},
    {"fspick", kPrivileged, "call"},
    {"fsmount", kPrivileged, "call"},
    {"open_tree", kPrivileged, "call"},
    {"move_mount", kPrivileged, "call"},
    {"mount_setattr", kPrivileged, "call"},
    {"open_by_handle_at", kPrivileged, "call"},
    {"bpf", kPrivileged, "call"},
    {"init_module", kPrivileged, "call"},
    {"finit_module", kPrivileged, "call"},
    {"delete_module", kPrivileged, "call"},
    {"kexec_load", kPrivileged, "call"},
    {"kexec_file_load", kPrivileged, "call"},
    {"reboot", kPrivileged, "call"},
    {"swapon", kPrivileged, "call"},
    {"swapoff", kPrivileged, "call"},
    {"sethostname", kPrivileged, "call"},
    {"setdomainname", kPrivileged, "call"},
    {"settimeofday", kPrivileged, "call"},
    {"clock_settime", kPrivileged, "call"},
    {"iopl", kPrivileged, "call"},
    {"ioperm", kPrivileged, "call"},

    {"kill", kAimedAtProcess, "signal", {}, {}, 0},
    {"tkill", kAimedAtProcess, "signal", {}, {}, 0},
    {"tgkill", kAimedAtProcess, "signal", {}, {}, 0},
    {"rt_sigqueueinfo", kAimedAtProcess, "signal", {}, {}, 0},
    {"rt_tgsigqueueinfo", kAimedAtProcess, "signal", {}, {}, 0},
    {"pidfd_open", kAimedAtProcess, "take hold of", {}, {}, 0},
    {"ptrace", kAimedAtProcess, "trace", {}, {}, 1},
    {"process_vm_readv", kAimedAtProcess, "read", {}, {}, 0},
    {"process_vm_writev", kAimedAtProcess, "write", {}, {}, 0},
    {"prlimit64", kAimedAtProcess, "limit", {}, {}, 0},
    {"setpriority", kAimedAtProcess, "slow", {}, {}, 1},
    {"sched_setaffinity", kAimedAtProcess, "slow", {}, {}, 0},
    {"sched_setscheduler", kAimedAtProcess, "slow", {}, {}, 0},
    {"sched_setattr", kAimedAtProcess, "slow", {}, {}, 0},

    // Its operations would pass by the filter. Runtimes try it and fall back.
    {"io_uring_setup", kUnavailable},
    // It could take a coding agent's socket. The warden itself needs it.
    {"pidfd_getfd", kUnavailable},

    // These are trapped only where programs may be reported.
    {"execve", kExec, "", kPath0},
    {"execveat", kExec, "", kAt0},
});

// clone3 is absent because its flags are behind a pointer; libc falls back.
constexpr std::string_view kOrdinary =
    // Descriptors.
    "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 "
    "lseek close close_range dup dup2 dup3 fcntl flock ioctl pipe pipe2 "
    "sendfile splice tee vmsplice copy_file_range fsync fdatasync sync syncfs "
    "sync_file_range ftruncate fallocate fadvise64 readahead memfd_create "
    "io_setup io_destroy io_submit io_cancel io_getevents io_pgetevents "
    // Looking at files.
    "stat lstat fstat newfstatat statx statfs fstatfs access faccessat "
    "faccessat2 readlink readlinkat getdents getdents64 getcwd chdir fchdir "
    "umask getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr "
    "inotify_init inotify_init1 inotify_add_watch inotify_rm_watch "
    // Waiting, and time.
    "poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl "
    "epoll_wait epoll_pwait epoll_pwait2 eventfd eventfd2 futex futex_waitv "
    "pause nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday "
    "time times alarm getitimer setitimer timer_create timer_delete "
    "timer_gettime timer_settime timer_getoverrun timerfd_create "
    "timerfd_gettime timerfd_settime "
    // Memory.
    "brk mmap munmap mremap mprotect madvise mincore msync mlock mlock2 "
    "munlock mlockall munlockall membarrier pkey_alloc pkey_free pkey_mprotect "
    // Processes.
    "fork vfork exit exit_group wait4 waitid getpid getppid "
    "gettid getuid geteuid getgid getegid getresuid getresgid getgroups capget "
    "getpgid setpgid getpgrp getsid setsid getrlimit setrlimit getrusage "
    "getpriority ioprio_get ioprio_set set_tid_address set_robust_list rseq "
    "arch_prctl sched_yield sched_getaffinity sched_getattr sched_getparam "
    "sched_setparam sched_getscheduler sched_get_priority_max "
    "sched_get_priority_min sched_rr_get_interval getcpu getrandom sysinfo "
    "uname restart_syscall landlock_create_ruleset landlock_add_rule "
    "landlock_restrict_self "
    // Signals.
    "rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend "
    "rt_sigtimedwait sigaltstack signalfd signalfd4 pidfd_send_signal "
    // Sockets.
    "socketpair listen accept accept4 shutdown recvfrom recvmsg recvmmsg "
    "getsockname getpeername getsockopt setsockopt "
    // Between the step's own processes.
    "shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd "
    "msgrcv msgctl mq_open mq_unlink mq_timedsend mq_timedreceive mq_notify "
    "mq_getsetattr";

}  // namespace

std::span<const WatchedCall> WatchedCalls() { return kWatched; }

std::vector<std::string> OrdinaryCalls() {
  std::vector<std::string> names;
  for (const auto name : std::views::split(kOrdinary, ' ')) {
    names.emplace_back(name.begin(), name.end());
  }
  return names;
}

}  // namespace agentvault::warden
